/** @module-tag portable */
import {PassThrough} from 'node:stream';
import {setImmediate as nextTurn} from 'node:timers/promises';
import {expect, test, vi} from 'vitest';
import {FrameReader} from '../../src/wire/frame-reader.js';

function reading(handle = () => undefined) {
  const input = new PassThrough();
  const seen = [];
  const reader = new FrameReader(input, {
    frame(frame) {
      seen.push(frame.n);
      return handle();
    },
    noise: line => seen.push(line),
    overflow: () => seen.push('overflow'),
    end: () => seen.push('end'),
  });
  return {input, seen, reader};
}

test('frames and noise come in order, and the end after a last line with no newline', async () => {
  const {input, seen} = reading(nextTurn);
  input.write('{"n":1}\nbanner\n\n{"n"');
  input.end(':2}\n{"n":3}');
  await vi.waitUntil(() => seen.includes('end'), 30_000);
  expect(seen).toEqual([1, 'banner', 2, 3, 'end']);
});

test('a frame that is being handled holds the writer back, and nothing is lost', async () => {
  let release: () => void;
  const held = new Promise<void>(resolve => {
    release = resolve;
  });
  const {input, seen, reader} = reading(() => held);
  let written = 0;
  while (input.write(`${JSON.stringify({n: written++, pad: 'x'.repeat(4096)})}\n`) && written < 1000) await nextTurn();
  expect(written).toBeLessThan(1000);
  expect(seen).toEqual([0]);
  release();
  await reader.catchUp();
  expect(seen).toEqual(Array.from({length: written}, (_, n) => n));
});

test('catching up delivers all that was written, with no end of stream', async () => {
  const {input, seen, reader} = reading(nextTurn);
  for (let n = 0; n < 50; n++) input.write(`{"n":${n}}\n`);
  await reader.catchUp();
  expect(seen).toEqual(Array.from({length: 50}, (_, n) => n));
});

test('a broken stream is an end, not an error in the host', async () => {
  const {input, seen, reader} = reading();
  input.write('{"n":1}\n');
  await reader.catchUp();
  input.destroy(new Error('ECONNRESET'));
  await reader.catchUp();
  expect(seen).toEqual([1, 'end']);
});

test('a stopped reader delivers nothing, but still drains the stream', async () => {
  const {input, seen, reader} = reading();
  reader.stop();
  input.end('{"n":1}\n');
  await vi.waitUntil(() => input.readableEnded, 30_000);
  expect(seen).toEqual([]);
});
