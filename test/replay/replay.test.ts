import {readdirSync, readFileSync, statSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {expect, test} from 'vitest';
import {claudeCode} from '../../providers/claude-code/index.js';
import {codex} from '../../providers/codex/index.js';
import type {Fact} from '../../src/outcome/facts.js';
import {readRecording, writeRecording} from '../../src/replay/recording.js';
import {replay} from '../../src/replay/replay.js';
import {openDatabase} from '../../src/store/sqlite.js';
import {replayRecording} from '../../src/testing/index.js';
import {scratchFolder} from '../rig/command.js';
import {RECORDINGS, recorded} from '../rig/recorded.js';
import {standIn} from '../rig/stand-in.js';

const answer = expect.stringContaining('forty-two');

test.each([
  ['codex-tool', {ok: true, text: answer}],
  ['codex-cancelled', {turn: 'cancelled'}],
  ['codex-refused', {turn: 'failed'}],
  ['claude-code-tool', {ok: true, text: answer}],
  ['claude-code-denied', {denials: [{tool: 'Bash'}]}],
  ['claude-code-cancelled', {turn: 'cancelled'}],
  ['range-never-confirmed', {kind: 'teardown-failure', turn: 'completed', text: 'The review is done.'}],
])('the recording %s replays to its own outcome', async (name, expected) => {
  const {outcome, recorded: original, differences} = await replayRecording(recorded(name));
  expect(differences).toEqual([]);
  expect(outcome).toEqual(original);
  expect(outcome).toMatchObject(expected);
});

test.each([
  'turn/asks-the-client',
  'turn/completes-before-replying',
  'turn/completes-and-exits-at-once',
  'turn/exits-without-completing',
  'turn/idles-without-completing',
  'wire/writes-noise',
])('a live call to %s replays to the same outcome', async name => {
  const facts: Fact[] = [];
  const outcome = await standIn(name, {onFact: fact => facts.push(fact)}).run({provider: 'codex', prompt: 'completed'});
  const setup = {cwd: process.cwd(), permissions: 'read-only'} as const;
  const request = {provider: 'codex', protocol: 'codex', prompt: 'completed', setup};
  expect((await replay({request, facts, outcome})).outcome).toEqual(outcome);
});

test('the outcome comes from the frames, not from what the provider once made of them', async () => {
  const recording = readRecording(recorded('codex-tool'));
  const facts = recording.facts.filter(fact => !(fact.type === 'frame-in' && fact.frame.method === 'turn/completed'));
  const {differences} = await replay({...recording, facts});
  expect(differences).toContainEqual({field: 'turn', recorded: 'completed', replayed: 'failed'});
});

test.each(['codex-tool', 'claude-code-tool'])('%s replays through a provider that now asks more', async name => {
  const recording = readRecording(recorded(name));
  const released = name === 'codex-tool' ? codex() : claudeCode();
  const refusals = [];
  const provider = {
    ...released,
    connect(channel, setup) {
      const session = released.connect(channel, setup);
      return {
        receive: frame => session.receive(frame),
        start: prompt => session.start(prompt),
        // The ping takes the first id, so that every later request has another than it had.
        handshake: async () => {
          refusals.push(await session.ping());
          return session.handshake();
        },
      };
    },
  };
  expect((await replay(recording, provider)).differences).toEqual([]);
  expect(refusals).toHaveLength(1);
});

test('hours replay at once, and a fact of an unknown type is passed over', async () => {
  const recording = readRecording(recorded('codex-tool'));
  const facts = [{type: 'from-the-future', at: 0} as never, ...recording.facts.map(f => ({...f, at: f.at * 1e6}))];
  const {outcome, differences} = await replay({...recording, facts});
  expect(differences).toEqual([]);
  expect(outcome.timings.totalMs).toBe(recording.outcome.timings.totalMs * 1e6);
});

test("a third party's recording is refused without its provider", async () => {
  const recording = readRecording(recorded('codex-tool'));
  await expect(replay({...recording, request: {...recording.request, protocol: 'mine'}})).rejects.toThrow(/"mine"/);
});

test('a recording keeps NUL, lone surrogates and 10 MiB, is private, and replaces no file', () => {
  const file = join(scratchFolder(), 'call.sqlite');
  const recording = readRecording(recorded('codex-tool'));
  recording.outcome.text = `a\0b\ud800${'x'.repeat(10 * 2 ** 20)}`;
  writeRecording(file, recording);
  expect(() => writeRecording(file, recording)).toThrow(/exists already/);
  expect(readRecording(file).outcome.text === recording.outcome.text).toBe(true);
  expect(statSync(file).mode & 0o777).toBe(0o600);
});

test('a newer format, and a file that is no recording, are refused', () => {
  const file = join(scratchFolder(), 'call.sqlite');
  writeRecording(file, readRecording(recorded('codex-tool')));
  const database = openDatabase(file);
  database.exec('PRAGMA user_version = 99');
  database.close();
  expect(() => readRecording(file)).toThrow(/format 99.*Update/);
  writeFileSync(file, 'Just some words.');
  expect(() => readRecording(file)).toThrow(/cannot be read as a recording/);
});

test('no recording holds a path of the machine that made it', () => {
  for (const name of readdirSync(RECORDINGS)) {
    expect(readFileSync(join(RECORDINGS, name), 'latin1')).not.toMatch(/scripted-model-|\/(tmp|root|work|Users)\//);
  }
});
