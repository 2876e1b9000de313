// What a release stored opens whole in every later one. tools/record/release.ts writes these fixtures.
import {copyFileSync, mkdirSync, readdirSync, readFileSync} from 'node:fs';
import {join, resolve} from 'node:path';
import {describe, expect, onTestFinished, test, vi} from 'vitest';
import {acp} from '../../providers/acp/index.js';
import {claudeCode} from '../../providers/claude-code/index.js';
import {codex} from '../../providers/codex/index.js';
import {readConfig} from '../../src/config/config.js';
import {createBridge} from '../../src/index.js';
import {readRecording} from '../../src/replay/recording.js';
import {playRecording, replayRecording} from '../../src/testing/index.js';
import {commandLine, scratchFolder} from '../rig/command.js';

const PROVIDERS = {codex, 'claude-code': claudeCode, acp};

describe.each(readdirSync('fixtures/releases'))('of the release %s', release => {
  const stored = (...path: string[]) => resolve('fixtures/releases', release, ...path);
  const listed = JSON.parse(readFileSync(stored('list.json'), 'utf8'));
  const ids: string[] = listed.map(({id}) => id);
  const recording = (id: string) => stored('recordings', `${id}.sqlite`);

  function copyOfJournal() {
    const stateDir = scratchFolder();
    copyFileSync(stored('journal.sqlite'), join(stateDir, 'journal.sqlite'));
    return stateDir;
  }

  function open(options: Parameters<typeof createBridge>[0]) {
    const bridge = createBridge(options);
    onTestFinished(() => bridge.close());
    return bridge;
  }

  test('the journal lists the same calls, with the same outcomes and events', async () => {
    const bridge = open({stateDir: copyOfJournal()});
    expect(await bridge.list()).toMatchObject(listed);
    for (const id of ids) {
      const {outcome, facts} = readRecording(recording(id));
      const texts = [];
      expect(await bridge.wait(id, {onEvent: ({type, text}) => type === 'text' && texts.push(text)})).toEqual(outcome);
      expect(texts).toEqual(facts.filter(({type}) => type === 'text').map(({text}) => text));
    }
  });

  test('a call in the journal is shown, replayed and exported as it was', async () => {
    const cli = commandLine({SUBAGENT_BRIDGE_STATE_DIR: copyOfJournal()});
    expect((await cli(['show', 'codex-retried'])).stdout).toContain('At the second try.');
    expect(await cli(['replay', 'claude-code-denied'])).toMatchObject({exitCode: 0});
    await cli(['export', 'adapter-command', 'copy.sqlite']);
    const original = readRecording(recording('adapter-command'));
    const request = {...original.request, timeoutMs: 120_000, startupMs: 45_000, teardownMs: 4000};
    expect(readRecording(join(cli.home, 'copy.sqlite'))).toEqual({...original, request});
  });

  test.each(ids.filter(id => /-(answer|schema)$/.test(id)))('the id %s, repeated, runs nothing', async id => {
    const {request, outcome} = readRecording(recording(id));
    const command = vi.fn();
    const provider = {...PROVIDERS[request.protocol]({bin: 'unused'}), name: request.provider, command};
    const bridge = open({providers: [provider], stateDir: copyOfJournal()});
    const again = {provider: provider.name, prompt: request.prompt, ...request.setup, id};
    expect(await bridge.run(again)).toEqual(outcome);
    expect(await bridge.run({...again, prompt: 'Another task'})).toMatchObject({error: {code: 'ID_CONFLICT'}});
    expect(command).not.toHaveBeenCalled();
  });

  test.each(ids)('the recording %s replays to its own outcome', async id => {
    expect((await replayRecording(recording(id))).differences).toEqual([]);
  });

  test.each(ids.filter(id => !/-(timeout|host-lost)$/.test(id)))('the recording %s plays as the agent', async id => {
    const {request, outcome} = readRecording(recording(id));
    const provider = PROVIDERS[request.protocol](playRecording(recording(id)));
    const bridge = open({providers: [provider], stateDir: false});
    const call = bridge.start({...request.setup, provider: provider.name, prompt: 'Other words', cwd: scratchFolder()});
    call.on('event', event => void (outcome.turn === 'cancelled' && event.type === 'text' && call.cancel()));
    const {turn, text, sessionId, denials, warnings, structured, error} = await call.outcome;
    expect({turn, text, sessionId, denials, warnings, structured, error}).toEqual({
      turn: outcome.turn,
      text: outcome.text,
      sessionId: outcome.sessionId,
      denials: outcome.denials.map(denial => expect.objectContaining(denial)),
      warnings: outcome.warnings,
      structured: outcome.structured,
      error: outcome.error,
    });
  });

  test('the config file gives the same defaults and agents', async () => {
    const folder = scratchFolder();
    mkdirSync(join(folder, 'subagent-bridge'));
    copyFileSync(stored('config.json'), join(folder, 'subagent-bridge', 'config.json'));
    vi.stubEnv('XDG_CONFIG_HOME', folder);
    onTestFinished(() => void vi.unstubAllEnvs());
    const {defaults, agents} = await readConfig(expect.unreachable);
    expect(defaults).toEqual({
      permissions: 'read-only',
      retries: 0,
      timeoutMs: 120_000,
      startupMs: 45_000,
      teardownMs: 4000,
      'watchdog.stallAfterMs': 300_000,
      'watchdog.stallGraceMs': 300_000,
      'watchdog.childNoticeMs': 1_800_000,
      'watchdog.childCeilingMs': 3_600_000,
    });
    const bin = expect.stringMatching(/^\/opt\/subagent-bridge\//);
    expect(Object.fromEntries(agents)).toEqual({
      codex: {type: 'codex', bin},
      'claude-code': {type: 'claude-code', bin},
      reviewer: {type: 'codex', bin, model: 'careful', env: {EDITOR: undefined}},
      adapter: {type: 'acp', bin: 'node', args: [bin], env: {CODEX_PATH: bin}},
    });
    expect(agents.get('reviewer').env).toHaveProperty('EDITOR');
  });
});
