import {readFileSync} from 'node:fs';
import {expect, test} from 'vitest';
import {COMMANDS} from '../../src/cli/main.js';
import {REQUEST_KEYS} from '../../src/request/options.js';
import {GENERATED} from '../../tools/record/reference.js';
import {pages} from './pages.js';

const textOf = page => readFileSync(page, 'utf8');

test.each(Object.keys(GENERATED))('%s is as `npm run reference` writes it', page => {
  const unpadded = text => text.replace(/\s+/g, ' ').replace(/-{3,}/g, '---');
  expect(unpadded(textOf(page))).toContain(unpadded(GENERATED[page]()));
});

test('the references name every command and every option', () => {
  const text = textOf('docs/command-line.md') + textOf('docs/library.md');
  expect([...Object.keys(COMMANDS), ...REQUEST_KEYS].filter(name => !text.includes(`\`${name}`))).toEqual([]);
});

test('the manual has at most 30,000 words', () => {
  const manual = pages.filter(page => /^(?:docs|README)/.test(page)).map(textOf);
  expect(manual.join(' ').split(/\s+/).length).toBeLessThanOrEqual(30_000);
});
