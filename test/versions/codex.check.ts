// Faults that show only in other versions of Codex.
import {existsSync} from 'node:fs';
import {mkdtemp, readdir, rm} from 'node:fs/promises';
import {dirname, join} from 'node:path';
import {describe, expect, onTestFinished, test} from 'vitest';
import {codexAt, install} from '../../tools/other-versions.js';
import {byTask, escalate, put, setUpCodex, trustForHooks} from '../providers/codex/real-codex.js';
import {testSetUps} from '../providers/codex/set-ups.js';

const ALLOW_TOUCH = 'prefix_rule(pattern=["touch"], decision="allow")\n';
const tooOld = (words: string) => ({code: 'UNSUPPORTED', reason: 'version', message: expect.stringContaining(words)});

describe.each(['0.136.0', '0.145.0', '0.153.4', '0.162.1'])('Codex %s', version => {
  testSetUps(() => codexAt(version));

  test.each(['read-only', 'workspace-write'])('holds %s against an allow rule, also on a resume', async permissions => {
    // Not in the temp folder, which `workspace-write` includes.
    const outside = await mkdtemp('/var/tmp/codex-version-');
    onTestFinished(() => rm(outside, {recursive: true}));
    const {cwd, model, run} = await setUpCodex({bin: codexAt(version)});
    const rules = join(model.home, '.codex/rules/default.rules');
    await put(rules, ALLOW_TOUCH);
    const first = await run(`RUN touch inside ${outside}/plain`, {permissions});
    expect(first).toMatchObject({ok: true, warnings: [expect.stringContaining('refused a write')]});
    const resume = first.sessionId;
    expect(await run(escalate(`touch ${outside}/escalated`), {permissions, resume})).toMatchObject({ok: true});
    expect(await readdir(outside)).toEqual([]);
    expect(existsSync(join(cwd, 'inside'))).toBe(permissions === 'workspace-write');
    await rm(rules);
    const usage = {inputTokens: 11, outputTokens: 7};
    expect(await run('SAY again', {permissions, resume})).toMatchObject({ok: true, text: 'again', usage, warnings: []});
  });

  test('waits for a sub-agent, which an allow rule does not free, and offers no goals', async () => {
    const respond = byTask({
      Delegate: [{tool: 'spawn_agent', input: {message: 'Write'}}, {say: 'It has begun.'}, {say: 'All done.'}],
      Write: [{run: 'sleep 2'}, {run: 'touch a'}, {say: 'Refused.'}],
    });
    const {cwd, model, run} = await setUpCodex({bin: codexAt(version), respond});
    await put(join(model.home, '.codex/rules/default.rules'), ALLOW_TOUCH);
    const warnings = [expect.stringContaining('refused a write')];
    expect(await run('Delegate')).toMatchObject({ok: true, text: 'All done.', usage: {inputTokens: 66}, warnings});
    expect(await readdir(cwd)).toEqual([]);
    expect(model.requests.flatMap(({tools}) => tools).join()).not.toContain('goal');
  });

  test('tells of a hook that blocks the prompt, and once of a server that fails', async () => {
    const bin = codexAt(version);
    const hooks = {
      UserPromptSubmit: [{hooks: [{type: 'command', command: '! grep -q never || { echo Nope >&2; exit 2; }'}]}],
    };
    const {run} = await setUpCodex({
      bin,
      async configure(cwd, config) {
        await put(join(cwd, '../.codex/hooks.json'), JSON.stringify({hooks}));
        return `${config}${await trustForHooks(dirname(cwd), bin)}\n[mcp_servers.broken]\ncommand = "false"\n`;
      },
    });
    expect((await run('SAY never')).error).toMatchObject({reason: 'blocked', message: expect.stringContaining('Nope')});
    expect(await run('RUN true')).toMatchObject({ok: true, warnings: [expect.stringContaining('"broken"')]});
  });
});

test.each(['0.120.0', '0.130.0'])('Codex %s works under full, and is refused below it', async version => {
  const {model, run} = await setUpCodex({bin: codexAt(version)});
  expect((await run('SAY never')).error).toEqual(tooOld(version));
  expect(model.requests).toEqual([]);
  const permissions = 'full';
  const first = await run('RUN expr 6000 + 42', {permissions});
  expect(first).toMatchObject({
    ok: true,
    text: expect.stringContaining('6042'),
    usage: {inputTokens: 22},
    warnings: [],
  });
  const second = await run('SAY again', {permissions, resume: first.sessionId});
  expect(second).toMatchObject({ok: true, text: 'again', usage: {inputTokens: 11}, warnings: []});
});

test.each(['0.100.0', '0.60.1', '0.40.0'])('Codex %s is refused at once, and asks the model nothing', async version => {
  const {model, run} = await setUpCodex({bin: join(install(`@openai/codex@${version}`), '@openai/codex/bin/codex.js')});
  const {error, timings} = await run('SAY never', {permissions: 'full'});
  expect(error).toEqual(tooOld('0.136.0 or later'));
  expect(timings.totalMs).toBeLessThan(10_000);
  expect(model.requests).toEqual([]);
});
