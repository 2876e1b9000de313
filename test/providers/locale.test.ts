/** @module-tag portable */
import {expect, test} from 'vitest';
import {withEnglishErrors} from '../../providers/locale.js';

const DE = 'de_DE.UTF-8';
const changed = (env, permissions = 'read-only') => withEnglishErrors({env, inheritEnv: false}, {permissions});

test.each([
  [{LANG: DE}, {LANG: DE, LC_MESSAGES: 'C'}],
  [
    {LANG: 'en_US.UTF-8', LANGUAGE: 'de:en'},
    {LANG: 'en_US.UTF-8', LC_MESSAGES: 'C'},
  ],
  [
    {LC_ALL: DE, LANG: 'C', LC_CTYPE: 'C'},
    {LANG: DE, LC_MESSAGES: 'C'},
  ],
  [
    {LC_ALL: 'C.UTF-8', LANG: DE},
    {LC_ALL: 'C.UTF-8', LANG: DE},
  ],
])('of the locale %j, only the language of messages changes', (env, expected) => {
  expect(changed(env)).toEqual(expected);
  expect(changed(env, 'full')).toEqual(env);
});
