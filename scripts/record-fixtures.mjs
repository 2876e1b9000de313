// Records fixtures/recordings anew: the real agents, against the scripted model. Run `npm run build` first. Linux only.
import {mkdirSync, readdirSync, realpathSync, rmSync} from 'node:fs';
import {hostname, release, tmpdir} from 'node:os';
import {basename, join} from 'node:path';
import {fileURLToPath} from 'node:url';
import {claudeCode} from '../dist/providers/claude-code/index.js';
import {codex} from '../dist/providers/codex/index.js';
import {createBridge} from '../dist/src/index.js';
import {procfsTable} from '../dist/src/process/posix/procfs.js';
import {writeRecording} from '../dist/src/replay/recording.js';
import {startScriptedModel} from '../dist/src/testing/index.js';

const root = fileURLToPath(new URL('..', import.meta.url));
const modules = realpathSync(join(root, 'node_modules'));
const vendor = join(modules, `@openai/codex-${process.platform}-${process.arch}`, 'vendor');
const AGENTS = {
  codex: options => codex({...options, bin: join(vendor, readdirSync(vendor)[0], 'bin', 'codex')}),
  'claude-code': options => claudeCode({...options, bin: join(modules, '@anthropic-ai/claude-code/bin/claude.exe')}),
};

const CALLS = {
  'codex-tool': {provider: 'codex', prompt: 'RUN echo forty-two', permissions: 'full'},
  'codex-cancelled': {provider: 'codex', prompt: 'HOLD Half an answer', cancelsOnText: true},
  'codex-refused': {provider: 'codex', prompt: 'HTTP 400'},
  'claude-code-tool': {provider: 'claude-code', prompt: 'RUN echo forty-two', permissions: 'full'},
  'claude-code-denied': {provider: 'claude-code', prompt: 'RUN touch made.txt', onApproval: () => false},
  'claude-code-cancelled': {provider: 'claude-code', prompt: 'HOLD Half an answer', cancelsOnText: true},
  // The turn completes and the agent exits, but no scan can confirm that its range is empty.
  'range-never-confirmed': {provider: 'codex', prompt: 'SAY The review is done.', losesTable: true, teardownMs: 2000},
};

async function record({cancelsOnText, losesTable, ...request}, model) {
  const cwd = join(model.home, 'project');
  mkdirSync(cwd);
  const facts = [];
  const real = procfsTable();
  const isLost = () => losesTable && facts.some(({type}) => type === 'completed');
  const table = {...real, list: () => (isLost() ? Promise.reject(new Error('EIO: i/o error')) : real.list())};
  const providers = [AGENTS[request.provider]({env: {...model.env, PATH: '/usr/bin:/bin'}, inheritEnv: false})];
  const bridge = createBridge({providers, stateDir: false, internal: {table, onFact: fact => facts.push(fact)}});
  const call = bridge.start({...request, cwd, timeoutMs: 60_000});
  call.on('event', ({type}) => cancelsOnText && type === 'text' && call.cancel());
  const outcome = await call.outcome;
  await bridge.close();
  const {provider, prompt, permissions = 'read-only'} = request;
  return {request: {provider, protocol: provider, prompt, setup: {cwd, permissions}}, facts, outcome};
}

function anonymous(recording, home) {
  const json = JSON.stringify(recording)
    .replaceAll(home, '/home/user')
    .replaceAll(home.replace(/[^a-z\d]/gi, '-'), '-home-user')
    .replaceAll(basename(home), 'user')
    // The agents also name the folders above their own, and their sockets.
    .replaceAll(`${tmpdir()}/`, '/home/')
    .replaceAll(modules, '/opt/node_modules')
    .replaceAll(root, '/opt/subagent-bridge/')
    .replaceAll(release(), '6.0.0')
    .replaceAll(JSON.stringify(hostname()), '"host"');
  return JSON.parse(json);
}

const chosen = process.argv.slice(2);
for (const [name, call] of Object.entries(CALLS)) {
  if (chosen.length > 0 && !chosen.includes(name)) continue;
  const model = await startScriptedModel();
  try {
    const recording = anonymous(await record(call, model), model.home);
    const file = join(root, 'fixtures', 'recordings', `${name}.sqlite`);
    rmSync(file, {force: true});
    writeRecording(file, recording);
    console.log(`${name}: ${recording.outcome.kind}, ${recording.outcome.turn}, ${recording.facts.length} facts`);
  } finally {
    await model.close();
  }
}
