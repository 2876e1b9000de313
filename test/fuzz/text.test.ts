/** @module-tag portable */
import {PassThrough} from 'node:stream';
import fc from 'fast-check';
import {describe, expect, test} from 'vitest';
import {formatDuration, parseDuration} from '../../src/base/duration.js';
import {MARKER, parseMarker} from '../../src/process/marks.js';
import {parseStat} from '../../src/process/posix/procfs.js';
import {parsePsRow} from '../../src/process/posix/ps.js';
import {FrameReader} from '../../src/wire/frame-reader.js';
import {cases, FUZZ_TIMEOUT} from './seed.js';

const textOf = (...pieces: string[]) =>
  fc.string({unit: fc.oneof(fc.constantFrom(...pieces), fc.string({unit: 'binary', maxLength: 1})), maxLength: 20});
const pid = fc.integer({min: 1, max: 2 ** 22});

/** The text with one stretch replaced. */
const damaged = (whole, junk) =>
  fc.tuple(whole, fc.nat(), fc.nat(30), junk).map(([text, place, length, insert]) => {
    const start = place % (text.length + 1);
    return text.slice(0, start) + insert + text.slice(start + length);
  });

function expectNoneOrSound(row) {
  if (row === undefined) return;
  expect([row.pid, row.parent, row.group, row.session, row.startedAt].every(Number.isInteger)).toBe(true);
  expect(row).toMatchObject({alive: expect.any(Boolean), name: expect.any(String), marks: []});
}

describe('lines', FUZZ_TIMEOUT, () => {
  const cuts = fc.array(fc.integer({min: 1, max: 40}), {minLength: 1});

  async function read(bytes: Buffer, sizes: number[]) {
    const input = new PassThrough();
    const heard = [];
    await new Promise<void>(end => {
      new FrameReader(input, {
        // Every other frame holds back the next.
        frame: frame => (heard.push(frame) % 2 ? Promise.resolve() : undefined),
        noise: line => heard.push(line),
        overflow: () => heard.push('overflow'),
        end,
      });
      for (let start = 0, n = 0; start < bytes.length; n++) {
        const size = sizes[n % sizes.length];
        input.write(bytes.subarray(start, start + size));
        start += size;
      }
      input.end();
    });
    return heard;
  }

  test('every frame arrives intact and in order, whatever stands between and wherever the reads are cut', async () => {
    const text = textOf('\n', '\r', '{', '}', '"', '\\', '\x1b[0m', '\u2028', '😀');
    const line = fc.record({
      json: fc.dictionary(text, fc.oneof(text, fc.jsonValue({maxDepth: 2}))).map(frame => JSON.stringify(frame)),
      before: fc.constantFrom('', '\ufeff', '\x1b[1m', ' '),
      after: fc.constantFrom('', '\r', '\x1b[0m\r'),
      noise: fc.uint8Array().map(bytes => bytes.filter(byte => byte !== '{'.charCodeAt(0))),
    });
    const property = fc.asyncProperty(fc.array(line), cuts, async (lines, sizes) => {
      const pieces = lines.flatMap(({json, before, after, noise}) => [
        noise,
        Buffer.from(`\n${before}${json}${after}\n`),
      ]);
      const frames = (await read(Buffer.concat(pieces), sizes)).filter(heard => typeof heard !== 'string');
      expect(frames.map(frame => JSON.stringify(frame))).toEqual(lines.map(({json}) => json));
    });
    await fc.assert(property, cases(200));
  });

  test('any bytes are read to their end, and alike however they are cut', async () => {
    const piece = fc.oneof(fc.uint8Array(), textOf('\n', '{"a":1}', '{', '}', '\x1b[', '\0', '😀').map(Buffer.from));
    const property = fc.asyncProperty(fc.array(piece).map(Buffer.concat), cuts, async (bytes, sizes) => {
      expect(await read(bytes, sizes)).toEqual(await read(bytes, [bytes.length]));
    });
    await fc.assert(property, cases(300));
  });
});

describe('procfs', FUZZ_TIMEOUT, () => {
  const name = textOf(') ', ' (', ') Z 1 1 1 ', '\n', ' ', '7');
  const ids = fc.record({pid, parent: pid, group: pid, session: pid, name});
  const entry = fc.tuple(ids, fc.constantFrom(...'RSDTtZX'), fc.nat()).map(([row, state, ticks]) => ({
    row: {...row, startedAt: ticks * 10, alive: !'ZX'.includes(state), marks: []},
    line: `${row.pid} (${row.name}) ${state} ${row.parent} ${row.group} ${row.session} 0 -1 4194304 81 0 0 0 0 0 0 0 20 0 1 0 ${ticks} 5632000 224 18446744073709551615\n`,
  }));

  test('no process name can change the other fields of its row', () => {
    fc.assert(
      fc.property(entry, ({row, line}) => void expect(parseStat(line)).toMatchObject(row)),
      cases(1000),
    );
  });

  test('a damaged row is refused, or read as whole numbers', () => {
    const lines = entry.map(({line}) => line);
    fc.assert(
      fc.property(damaged(lines, name), line => expectNoneOrSound(parseStat(line))),
      cases(1000),
    );
  });

  test('the marker is found among any other variables, and a longer name is not it', () => {
    const others = fc.array(textOf('=', ',', '1', `X${MARKER}=5`));
    const tokens = fc.array(fc.nat().map(String), {maxLength: 4});
    const property = fc.property(others, tokens, others, (before, marks, after) => {
      const marker = marks.length > 0 ? [`${MARKER}=${marks}`] : [];
      expect(parseMarker([...before, ...marker, ...after].join('\0'))).toEqual(marks);
    });
    fc.assert(property, cases(500));
  });
});

describe('ps', FUZZ_TIMEOUT, () => {
  const name = textOf(' ', '1 1 1 Z Mon Jan  1 00:00:00 2024 ', '\r', '=').map(text => text.trimStart());
  const ids = fc.record({pid, parent: pid, group: pid, name});
  const entry = fc.tuple(ids, fc.constantFrom('S', 'Ssl+', 'R<', 'Z', 'Z+'), fc.nat()).map(([row, state, seconds]) => {
    const [weekday, day, month, year, time] = new Date(seconds * 1000).toUTCString().split(/,? /);
    const numbers = [row.pid, row.parent, row.group].map(id => String(id).padStart(7)).join(' ');
    return {
      row: {...row, session: row.group, startedAt: seconds * 1000, alive: state[0] !== 'Z', marks: []},
      line: `${numbers} ${state.padEnd(4)} ${weekday} ${month} ${day.replace(/^0/, ' ')} ${time} ${year} ${row.name}`,
    };
  });

  test('no command can change the other fields of its row', () => {
    fc.assert(
      fc.property(entry, ({row, line}) => void expect(parsePsRow(line)).toMatchObject(row)),
      cases(1000),
    );
  });

  test('a damaged row is refused, or read as whole numbers', () => {
    const lines = entry.map(({line}) => line);
    fc.assert(
      fc.property(damaged(lines, name), line => expectNoneOrSound(parsePsRow(line))),
      cases(1000),
    );
  });
});

describe('durations', FUZZ_TIMEOUT, () => {
  const UNITS = {ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000};

  test('a duration is the sum of its parts', () => {
    const parts = fc.array(fc.tuple(fc.nat(9999), fc.constantFrom(...Object.keys(UNITS))), {minLength: 1});
    const property = fc.property(parts, given => {
      const sum = given.reduce((total, [amount, unit]) => total + amount * UNITS[unit], 0);
      expect(parseDuration(given.flat().join(''))).toBe(sum);
    });
    fc.assert(property, cases(500));
  });

  test('any other text is refused, and none gives a negative or endless time', () => {
    const pieces = fc.constantFrom(
      ...Object.keys(UNITS),
      '1',
      '0',
      '1s',
      '.',
      '-',
      'e',
      ' ',
      '\n',
      '٣',
      '9'.repeat(400),
    );
    const property = fc.property(fc.string({unit: pieces, maxLength: 5}), text => {
      const ms = parseDuration(text);
      if (ms === undefined) return;
      expect(text).toMatch(/^(0|([0-9]+(\.[0-9]+)?(ms|[smhd]))+)$/);
      expect(Number.isFinite(ms) && ms >= 0).toBe(true);
    });
    fc.assert(property, cases(3000));
  });

  test('a printed duration reads back, to within its rounding', () => {
    const property = fc.property(fc.oneof(fc.nat(120_000), fc.nat()), ms => {
      expect(Math.abs(parseDuration(formatDuration(ms)) - ms)).toBeLessThanOrEqual(Math.min(500, ms * 0.051));
    });
    fc.assert(property, cases(1000));
  });
});
