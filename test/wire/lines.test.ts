/** @module-tag portable */
import fc from 'fast-check';
import {expect, onTestFinished, test, vi} from 'vitest';
import {LineSplitter, lineOf, MAX_FRAME_BYTES, parseFrame} from '../../src/wire/lines.js';

test('lines are the same wherever the reads are cut', () => {
  const line = fc.string({unit: 'binary'}).map(text => text.replaceAll('\n', ''));
  const property = fc.property(fc.array(line, {minLength: 1}), fc.array(fc.nat(20)), (lines, sizes) => {
    const bytes = Buffer.from(lines.join('\n'));
    const splitter = new LineSplitter();
    const found = [];
    let from = 0;
    for (const size of [...sizes, bytes.length]) {
      found.push(...splitter.push(bytes.subarray(from, from + size)));
      from += size;
    }
    expect([...found, splitter.takeRest()]).toEqual(lines);
  });
  fc.assert(property, {seed: 1, numRuns: 500});
});

test('each byte of a long line is copied once, however many reads it takes', () => {
  const concat = vi.spyOn(Buffer, 'concat');
  onTestFinished(() => concat.mockRestore());
  const splitter = new LineSplitter();
  for (let n = 0; n < 1000; n++) splitter.push(Buffer.alloc(1000, 'x'));
  expect(splitter.push(Buffer.from('\n'))?.[0]).toHaveLength(1_000_000);
  expect(concat.mock.results.reduce((copied, {value}) => copied + value.length, 0)).toBe(1_000_000);
});

test('a line is refused at the first byte past the limit, and nothing of it is kept', () => {
  const splitter = new LineSplitter();
  expect(splitter.push(Buffer.alloc(MAX_FRAME_BYTES))).toEqual([]);
  expect(splitter.push(Buffer.from('x'))).toBeUndefined();
  expect(splitter.push(Buffer.from('\n{}\n'))).toBeUndefined();
  expect(splitter.takeRest()).toBe('');
});

test.each(['{"a":1}', '{"a":1}\r', '\ufeff{"a":1}', '\x1b[0m {"a":1}\x1b[0m'])('%j is a frame', line => {
  expect(parseFrame(line)).toEqual({a: 1});
});

test.each(['', 'Welcome', '{"a":', '{a}', '[{}]', '42', 'null'])('%j is not a frame', line => {
  expect(parseFrame(line)).toBeUndefined();
});

test.each(['%\r', '\x1b[0m%\x1b[0m\r'])('what stands around a frame (%j) does not change the text in it', shape => {
  // JSON leaves the one-character form of "ESC [" unescaped.
  const frame = {text: 'a\u009b31mb'};
  expect(parseFrame(shape.replace('%', JSON.stringify(frame)))).toEqual(frame);
});

test('an outgoing frame has no lone surrogate, and nothing that a reader could take for a line end', () => {
  expect(lineOf({text: 'a\u2028b\u2029c\ud800\n'})).toBe('{"text":"a\\u2028b\\u2029c\ufffd\\n"}\n');
});
