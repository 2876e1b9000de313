import assert from 'node:assert/strict';
import {mkdirSync, readdirSync, readlinkSync} from 'node:fs';
import {join} from 'node:path';
import {fileURLToPath} from 'node:url';
import {createBridge} from 'subagent-bridge';
import {claudeCode} from 'subagent-bridge/claude-code';
import {codex} from 'subagent-bridge/codex';
import {startScriptedModel} from 'subagent-bridge/testing';
import {reviewLoop} from './loop.mjs';
import {reviewScript} from './script.mjs';

const rounds = Number(process.argv[2] ?? 50);
let seed = Number(process.argv[3] ?? 1);
function random() {
  seed = (seed * 48271) % 2147483647;
  return seed / 2147483647;
}

const model = await startScriptedModel({respond: reviewScript(rounds)});
const cwd = join(model.home, 'repository');
mkdirSync(cwd);
const pinned = path => ({bin: fileURLToPath(import.meta.resolve(path)), env: model.env, inheritEnv: false});
const providers = [
  codex(pinned('@openai/codex/bin/codex.js')),
  claudeCode(pinned('@anthropic-ai/claude-code/bin/claude.exe')),
];
const bridge = createBridge({providers, stateDir: join(model.home, 'state')});

const endings = {};
function onCall(call) {
  const killAfterMs = random() < 1 / 3 ? random() * 80 : undefined;
  let killer;
  call.on('event', event => {
    if (event.type === 'started' && killAfterMs !== undefined) {
      killer = setTimeout(() => worksHere(event.pid) && process.kill(event.pid, 'SIGKILL'), killAfterMs);
    }
    if (event.type === 'turn') clearTimeout(killer);
    if (event.type !== 'outcome') return;
    const ending = event.outcome.error?.code ?? 'completed';
    endings[ending] = (endings[ending] ?? 0) + 1;
  });
}

function worksHere(pid) {
  try {
    return readlinkSync(`/proc/${pid}/cwd`) === cwd;
  } catch {
    return false;
  }
}

try {
  const loop = {name: 'soak', task: 'Improve it.', writer: 'codex', reviewer: 'claude-code', tries: 20};
  assert.deepEqual(await reviewLoop({...loop, bridge, cwd, rounds, onCall}), {approved: true, rounds, problems: []});
  const calls = await bridge.list({limit: rounds * 100});
  assert(calls.every(({state, kind}) => state === 'settled' && kind === 'result'));
  assert.deepEqual(readdirSync('/proc').filter(worksHere), []);
  console.log(`${rounds} rounds, ${calls.length} calls, all settled, no process left:`, endings);
} finally {
  await bridge.close();
  await model.close();
}
