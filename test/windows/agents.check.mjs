// The real agents, found through npm's shims, against the scripted model.
import assert from 'node:assert/strict';
import {existsSync, mkdirSync, readFileSync, writeFileSync} from 'node:fs';
import {dirname, join} from 'node:path';
import {test} from 'node:test';
import {claudeCode} from 'subagent-bridge/claude-code';
import {codex} from 'subagent-bridge/codex';
import {startScriptedModel} from 'subagent-bridge/testing';
import {inApp, isAlive, matches, site, writeShims} from './rig.mjs';

const AGENTS = {
  codex: {make: codex, name: 'codex', program: '@openai/codex/bin/codex.js'},
  'claude-code': {
    make: claudeCode,
    name: 'claude',
    program: `@anthropic-ai/claude-code-win32-${process.arch}/claude.exe`,
  },
};

async function real(context, provider, files = {}) {
  const {make, name, program} = AGENTS[provider];
  const place = site(context);
  const model = await startScriptedModel();
  context.after(() => model.close());
  await writeShims(inApp(`node_modules/${program}`), join(place.home, 'npm', name));
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(place.cwd, path)), {recursive: true});
    writeFileSync(join(place.cwd, path), text);
  }
  const env = {...model.env, PATH: `${join(place.home, 'npm')};${process.env.PATH}`};
  const bridge = place.bridge({}, {providers: [make({env, inheritEnv: false})]});
  const run = (prompt, more) =>
    bridge.run({provider, prompt, cwd: place.cwd, timeoutMs: 90_000, changes: false, ...more});
  return {...place, model, env, run, shared: bridge};
}

for (const provider of Object.keys(AGENTS)) {
  test(`${provider} answers, and resumes its session`, async context => {
    const {run, model} = await real(context, provider);
    const first = await run('SAY Héllo & "you"');
    matches(first, {ok: true, text: 'Héllo & "you"', warnings: [], process: {range: 'empty'}});
    matches(await run('SAY Again', {resume: first.sessionId}), {ok: true, text: 'Again'});
    assert.match(model.requests.at(-1).userMessages.join(), /Héllo/);
  });

  test(`${provider} is cancelled in mid-sentence, and the text is kept`, async context => {
    const {shared, cwd} = await real(context, provider);
    const call = shared.start({provider, prompt: 'HOLD The cause is', cwd});
    call.on('event', ({type}) => type === 'text' && call.cancel());
    matches(await call.outcome, {turn: 'cancelled', text: 'The cause is', process: {range: 'empty'}});
  });

  test(`doctor finds ${provider}`, async context => {
    const {json, env} = await real(context, provider);
    matches(await json(['doctor', provider], {env}), {agents: [{path: /\.exe$/, answers: true, isSupported: true}]});
  });
}

for (const provider of Object.keys(AGENTS))
  test(`a daemon that ${provider}'s shell leaves is reaped`, async context => {
    const script = `const daemon = require('child_process').spawn(process.execPath, ['-e', 'setTimeout(Date, 120000)'], {detached: true, stdio: 'ignore', env: {}});
    daemon.unref(); require('fs').writeFileSync('pid', '' + daemon.pid)`;
    const {run, cwd} = await real(context, provider, {'daemon.cjs': script});
    const outcome = await run('RUN node daemon.cjs', {permissions: 'full'});
    matches(outcome, {ok: true, process: {range: 'empty'}});
    const pid = Number(readFileSync(join(cwd, 'pid'), 'utf8'));
    assert(outcome.process.reaped.some(each => each.pid === pid) && !isAlive(pid), JSON.stringify(outcome));
  });

test('under read-only, a command of Codex writes nothing, with or without an allow rule', async context => {
  const {run, cwd, model} = await real(context, 'codex', {'write.cjs': `require('fs').writeFileSync('written', '')`});
  for (const grants of [{}, {network: true}])
    matches(await run('RUN node write.cjs', grants), {ok: true, denials: [{tool: 'shell'}]});
  mkdirSync(join(model.env.CODEX_HOME, 'rules'));
  writeFileSync(join(model.env.CODEX_HOME, 'rules/default.rules'), 'prefix_rule(pattern=["node"], decision="allow")\n');
  matches(await run('RUN node write.cjs'), {error: {code: 'SANDBOX_UNAVAILABLE', message: /elevated sandbox/}});
  assert(!existsSync(join(cwd, 'written')));
});

test('Claude Code writes in its folder and an added one, and nowhere else', async context => {
  const {run, cwd, home} = await real(context, 'claude-code');
  const added = join(home, 'Added (1)');
  mkdirSync(added);
  const write = async (folder, more) => {
    const file = join(folder, 'new.txt');
    const outcome = await run(`TOOL Write ${JSON.stringify({file_path: file, content: 'x'})}`, more);
    return [existsSync(file), outcome.denials.length];
  };
  const mayWrite = {permissions: 'workspace-write', addDirs: [added]};
  assert.deepEqual(await write(cwd), [false, 1]);
  assert.deepEqual(
    [await write(cwd, mayWrite), await write(added, mayWrite), await write(home, mayWrite)],
    [
      [true, 0],
      [true, 0],
      [false, 1],
    ],
  );
});

test("the root's deny rule holds for Claude Code in a package, and its instructions arrive", async context => {
  const {run, cwd, model} = await real(context, 'claude-code', {
    '.git/HEAD': 'ref: refs/heads/main\n',
    '.claude/settings.json': JSON.stringify({permissions: {deny: ['Read(/pkg/secret.md)']}}),
    'pkg/CLAUDE.md': 'Use tabs.\r\n@secret.md\r\n',
    'pkg/secret.md': 'hunter2',
  });
  const outcome = await run(`TOOL Read ${JSON.stringify({file_path: join(cwd, 'pkg/secret.md')})}`, {
    cwd: join(cwd, 'pkg'),
  });
  matches(outcome, {ok: true, text: /denied/});
  const sent = JSON.stringify(model.requests);
  assert.deepEqual([sent.includes('Use tabs.'), sent.includes('hunter2')], [true, false]);
});
