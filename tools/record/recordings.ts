// Records fixtures/recordings anew: the real agents, against the scripted model. Run `npm run build` first. Linux only.

import {mkdirSync, realpathSync, rmSync} from 'node:fs';
import {hostname, release, tmpdir} from 'node:os';
import {basename, join} from 'node:path';
import {claudeCode} from '../../providers/claude-code/index.js';
import {codex} from '../../providers/codex/index.js';
import {bridgeOf} from '../../src/bridge/bridge.js';
import {Host} from '../../src/bridge/host.js';
import type {CallRequest, Provider} from '../../src/index.js';
import type {Fact} from '../../src/outcome/facts.js';
import {procfsTable} from '../../src/process/posix/procfs.js';
import type {AgentOptions} from '../../src/provider.js';
import {type Recording, writeRecording} from '../../src/replay/recording.js';
import {type ScriptedModel, startScriptedModel} from '../../src/testing/index.js';
import {claudeBin, codexBin, ROOT} from '../programs.js';

type Call = CallRequest & {provider: keyof typeof AGENTS; cancelsOnText?: boolean; losesTable?: boolean};

const AGENTS = {
  codex: (options: AgentOptions): Provider => codex({...options, bin: codexBin}),
  'claude-code': (options: AgentOptions): Provider => claudeCode({...options, bin: claudeBin}),
};

const CALLS: Record<string, Call> = {
  'codex-tool': {provider: 'codex', prompt: 'RUN echo forty-two', permissions: 'full'},
  'codex-cancelled': {provider: 'codex', prompt: 'HOLD Half an answer', cancelsOnText: true},
  'codex-refused': {provider: 'codex', prompt: 'HTTP 400'},
  'claude-code-tool': {provider: 'claude-code', prompt: 'RUN echo forty-two', permissions: 'full'},
  'claude-code-denied': {provider: 'claude-code', prompt: 'RUN touch made.txt', onApproval: () => false},
  'claude-code-cancelled': {provider: 'claude-code', prompt: 'HOLD Half an answer', cancelsOnText: true},
  // The turn completes and the agent exits, but no scan can confirm that its range is empty.
  'range-never-confirmed': {provider: 'codex', prompt: 'SAY The review is done.', losesTable: true, teardownMs: 2000},
};

async function record({cancelsOnText, losesTable, ...request}: Call, model: ScriptedModel): Promise<Recording> {
  const cwd = join(model.home, 'project');
  mkdirSync(cwd);
  const facts: Fact[] = [];
  const real = procfsTable();
  const isLost = () => losesTable && facts.some(({type}) => type === 'completed');
  const table = {...real, list: () => (isLost() ? Promise.reject(new Error('EIO: i/o error')) : real.list())};
  const providers = [AGENTS[request.provider]({env: {...model.env, PATH: '/usr/bin:/bin'}, inheritEnv: false})];
  const bridge = bridgeOf(new Host({providers, stateDir: false, onFact: fact => facts.push(fact as Fact)}, {table}));
  const call = bridge.start({...request, cwd, timeoutMs: 60_000});
  call.on('event', ({type}) => cancelsOnText && type === 'text' && call.cancel());
  const outcome = await call.outcome;
  await bridge.close();
  const {provider, prompt, permissions = 'read-only'} = request;
  return {request: {provider, protocol: provider, prompt, setup: {cwd, permissions}}, facts, outcome};
}

function anonymous(recording: Recording, home: string): Recording {
  const json = JSON.stringify(recording)
    .replaceAll(home, '/home/user')
    .replaceAll(home.replace(/[^a-z\d]/gi, '-'), '-home-user')
    .replaceAll(basename(home), 'user')
    // The agents also name the folders above their own, and their sockets.
    .replaceAll(`${tmpdir()}/`, '/home/')
    .replaceAll(realpathSync(join(ROOT, 'node_modules')), '/opt/node_modules')
    .replaceAll(`${ROOT}/`, '/opt/subagent-bridge/')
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
    const file = join(ROOT, 'fixtures', 'recordings', `${name}.sqlite`);
    rmSync(file, {force: true});
    writeRecording(file, recording);
    console.log(`${name}: ${recording.outcome.kind}, ${recording.outcome.turn}, ${recording.facts.length} facts`);
  } finally {
    await model.close();
  }
}
