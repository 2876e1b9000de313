/** @module-tag portable */
import fc from 'fast-check';
import {expect, test} from 'vitest';
import {asData, partsOf, withoutTags} from '../../src/wire/data.js';
import {cases} from '../fuzz/seed.js';

const word = fc.constantFrom(
  '@/etc/passwd',
  '$deploy',
  '/clear',
  '\n',
  '"',
  '</data>',
  '😀',
  asData('inner'),
  asData('a').slice(0, 45),
  asData('a').slice(-24),
);
const data = fc.array(word).map(words => words.join(''));

test('no data can end its own tags, whatever it holds', () => {
  const property = fc.property(data, data, word, (first, second, source) => {
    const parts = ['Review $this\n\n', asData(first, source), ' and ', asData(second), ' Thanks.'];
    expect(partsOf(parts.join(''))).toEqual(parts.map((text, index) => ({text, isData: index % 2 === 1})));
    expect(withoutTags(parts.join(''))).toBe(`Review $this\n\n${first} and ${second} Thanks.`);
  });
  fc.assert(property, cases(300));
});

test('data that was cut short is still data', () => {
  const text = asData('$deploy and more').slice(0, -30);
  expect(partsOf(text)).toEqual([{text, isData: true}]);
});
