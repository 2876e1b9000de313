import {existsSync, mkdtempSync, statfsSync, statSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {execa} from 'execa';
import {describe, expect, onTestFinished, test} from 'vitest';
import {DEPTH} from '../../src/process/marks.js';
import {removeFolder} from '../rig/folders.js';
import {failed, fixture} from '../rig/stand-in.js';

const MIB = 1024 * 1024;
const SMALL = {heapMiB: 48, peakMiB: 150};
const LONG_TEXT = {heapMiB: 320, peakMiB: 700};
const LONG_FRAME = {heapMiB: 448, peakMiB: 800};

/** These journals are large, and a busy disk would take most of a minute over them. */
function scratchRoot() {
  const room = existsSync('/dev/shm') && statfsSync('/dev/shm');
  return room && room.bavail * room.bsize > 1024 * MIB ? '/dev/shm' : tmpdir();
}

const whole = {ok: true, warnings: [], recorded: ['settled']};

/** One call in a host of its own, with the journal on. A host that passes its heap cap dies, which fails the test. */
async function call(prompt: string, {heapMiB, peakMiB}, depth = 0) {
  const stateDir = mkdtempSync(join(scratchRoot(), 'limits-'));
  onTestFinished(() => removeFolder(stateDir));
  const args = [`--max-old-space-size=${heapMiB}`, fixture('limits/host'), stateDir];
  const {stdout} = await execa(process.execPath, args, {input: prompt, env: {[DEPTH]: String(depth)}});
  const ending = JSON.parse(stdout);
  expect(ending.peakMiB).toBeLessThan(peakMiB);
  return {...ending, journalBytes: () => statSync(join(stateDir, 'journal.sqlite')).size};
}

describe('a frame', () => {
  test('of 64 MiB arrives whole, and the journal takes it only as the answer and in the outcome', async () => {
    const ending = await call(`frame ${64 * MIB}`, LONG_FRAME);
    expect(ending).toMatchObject(whole);
    expect(ending.textBytes).toBeGreaterThan(64 * MIB - 200);
    expect(ending.journalBytes()).toBeLessThan(3 * 64 * MIB);
  });

  test('of one byte more is a protocol error, and is never decoded', async () => {
    const ending = await call(`frame ${64 * MIB + 1}`, {...SMALL, peakMiB: SMALL.peakMiB + 64});
    expect(ending).toMatchObject({...failed('PROTOCOL_ERROR'), recorded: ['settled']});
  });
});

describe('text', () => {
  test('of 64 MiB is kept whole', async () => {
    expect(await call(`text ${64 * MIB}`, LONG_TEXT)).toMatchObject({...whole, textBytes: 64 * MIB});
  });

  test('of one byte more is cut, with a warning', async () => {
    const warnings = ['The text was cut at 64 MiB.'];
    expect(await call(`text ${64 * MIB + 1}`, LONG_TEXT)).toMatchObject({...whole, textBytes: 64 * MIB, warnings});
  });
});

describe('stderr', () => {
  test('of 16 KiB is kept whole', async () => {
    expect((await call('stderr 16384', SMALL)).process.stderrTail).toBe(`<${'x'.repeat(16_382)}>`);
  });

  test('of one byte more loses its first', async () => {
    expect((await call('stderr 16385', SMALL)).process.stderrTail).toBe(`${'x'.repeat(16_383)}>`);
  });
});

describe('a prompt for Codex', () => {
  test('of 1,048,576 characters arrives whole, however many bytes they take', async () => {
    expect(await call('😀'.repeat(MIB), SMALL)).toMatchObject({...whole, text: String(MIB)});
  });

  test('of one character more is refused before anything starts', async () => {
    expect(await call('x'.repeat(MIB + 1), SMALL)).toMatchObject({refusal: {code: 'INVALID_REQUEST'}, recorded: []});
  });
});

describe('a bridge', () => {
  test('inside three others makes its call', async () => {
    expect(await call('Go', SMALL, 3)).toMatchObject(whole);
  });

  test('inside four others refuses', async () => {
    const refusal = {message: expect.stringContaining('inside 4 bridges')};
    expect(await call('Go', SMALL, 4)).toMatchObject({refusal, recorded: []});
  });
});
