/** @module-tag portable */
import {expect, test} from 'vitest';
import {isAtLeast} from '../../providers/versions.js';

test.each([
  ['0.136.0', true],
  ['0.136.1-alpha.2', true],
  ['0.1000.0', true],
  ['1.0.0', true],
  ['0.135.999', false],
  ['0.99.0', false],
  ['next', false],
  [undefined, false],
])('%s is at least 0.136.0: %s', (version, expected) => {
  expect(isAtLeast(version, '0.136.0')).toBe(expected);
});
