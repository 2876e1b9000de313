import {expect, test} from 'vitest';
import {completed, failed, isAlive, nextEvent, standIn} from '../rig/stand-in.js';

const request = {provider: 'codex', prompt: 'Go', timeoutMs: 40_000};

test('banners, blank lines and colour codes between frames are kept for diagnosis, and do no harm', async () => {
  const outcome = await standIn('wire/writes-noise').run(request);
  expect(outcome).toMatchObject(completed('The answer'));
  expect(outcome.warnings).toEqual([expect.stringContaining('Welcome to Codex!')]);
});

test('characters split between reads, on lines that end in CRLF, arrive intact', async () => {
  const prompt = 'é 語 🦀 \u2028 end';
  expect(await standIn('wire/splits-characters').run({...request, prompt})).toMatchObject(completed(prompt));
});

test('a frame of 30 MiB arrives whole', async () => {
  const {text, ok} = await standIn('wire/sends-a-huge-frame').run(request);
  expect({ok, length: text.length}).toEqual({ok: true, length: 30 * 1024 * 1024});
});

test('a line that never ends is a protocol error, and the text before it survives', async () => {
  const call = standIn('wire/never-ends-a-line').start(request);
  const {pid} = await nextEvent(call, 'started');
  expect(await call.outcome).toMatchObject({...failed('PROTOCOL_ERROR'), text: 'Half an answer'});
  expect(isAlive(pid)).toBe(false);
});

test('100 MiB on stderr does not block the answer, and its end is kept', async () => {
  const outcome = await standIn('wire/floods-stderr').run(request);
  expect(outcome).toMatchObject(completed('The answer'));
  expect(outcome.process.stderrTail).toMatch(/chatter\nthe last line\n$/);
  expect(outcome.process.stderrTail.length).toBeLessThanOrEqual(16 * 1024);
});

// An EPIPE that reached the host would fail the run as an unhandled error.
test.each(['closes-stdin', 'dies-during-the-prompt'])(
  'an agent that %s fails a large prompt, not the host',
  async name => {
    const outcome = await standIn(`wire/${name}`).run({...request, prompt: '語'.repeat(1_000_000)});
    expect(outcome).toMatchObject(failed('AGENT_EXITED'));
  },
);

test('an agent that closes its stdout and lives on is ended', async () => {
  const call = standIn('wire/closes-stdout').start(request);
  const {pid} = await nextEvent(call, 'started');
  expect(await call.outcome).toMatchObject({...failed('AGENT_EXITED'), text: 'Half an answer'});
  expect(isAlive(pid)).toBe(false);
});

test.each([
  [
    'throws',
    () => {
      throw new Error('A bug in the listener');
    },
  ],
  ['rejects', () => Promise.reject(new Error('A bug in the listener'))],
  ['never finishes', () => new Promise(() => {})],
])('a listener that %s harms neither the call nor the next listener', async (_, listener) => {
  const call = standIn('turn/answers').start(request);
  const seen: string[] = [];
  call.on('event', listener);
  call.on('event', event => seen.push(event.type));
  expect(await call.outcome).toMatchObject(completed('You said: Go'));
  expect(seen).toEqual(['started', 'text', 'turn', 'outcome']);
});

test('an iterator that falls behind does not hold the call, and gets the text merged', async () => {
  const call = standIn('turn/completes-and-exits-at-once').start(request);
  const texts = [];
  for await (const event of call) {
    await call.outcome;
    if (event.type === 'text') texts.push(event.text);
  }
  expect(texts).toEqual([(await call.outcome).text]);
});
