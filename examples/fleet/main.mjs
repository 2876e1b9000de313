// Starts a Temporal server and two workers, gives them four tasks, and kills one worker in the middle of its two.
import {execFileSync, spawn, spawnSync} from 'node:child_process';
import {once} from 'node:events';
import {mkdtempSync, readdirSync, readFileSync, rmSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {setTimeout as sleep} from 'node:timers/promises';
import {fileURLToPath} from 'node:url';
import {gunzipSync} from 'node:zlib';
import {TestWorkflowEnvironment} from '@temporalio/testing';
import {DefaultLogger, Runtime} from '@temporalio/worker';
import {startScriptedModel} from 'subagent-bridge/testing';

const AGENTS = ['codex', 'claude-code', 'codex', 'claude-code'];
const scratch = mkdtempSync(join(tmpdir(), 'fleet-'));
const shared = join(scratch, 'shared');
const git = (...args) => execFileSync('git', ['-c', 'user.name=Fleet', '-c', 'user.email=', ...args], {cwd: scratch});
git('init', '-q', 'origin');
git('-C', 'origin', 'commit', '-q', '--allow-empty', '-m', 'First');

Runtime.install({logger: new DefaultLogger('ERROR')});
// Without `temporal` on PATH, Temporal's own package downloads it.
const installed = spawnSync('temporal', ['--version']).status === 0 && {
  executable: {type: 'existing-path', path: onPath('temporal')},
};
const server = await TestWorkflowEnvironment.createLocal({server: {ip: '127.0.0.1', ...installed}});
const machines = await Promise.all(['a', 'b'].map(startMachine));

try {
  const results = AGENTS.map((provider, index) => {
    const args = [provider, `Do task ${index + 1}.`];
    return server.client.workflow.execute('task', {taskQueue: 'agents', workflowId: `task-${index + 1}`, args});
  });
  const [doomed] = machines;
  // A killed worker loses the step that it has not saved, and a script cannot make up for that as a model would.
  while (doomed.stalled.size < 2 || countSessionsWith('?? begun-on-a.txt') < 2) await sleep(100);
  console.log(`Killing worker a, which is in the middle of ${[...doomed.stalled].sort().join(' and ')}.`);
  doomed.worker.kill('SIGKILL');
  for (const [index, {ok, provider, text, error, changes}] of (await Promise.all(results)).entries()) {
    const files = changes?.files.map(({path}) => path).join(', ');
    console.log(`task ${index + 1}, ${provider}: ${ok ? text : error.message} (${files})`);
    if (!ok) process.exitCode = 1;
  }
} finally {
  for (const {worker} of machines) worker.kill();
  await Promise.all(machines.map(({exit, model}) => exit.then(model.close)));
  await server.teardown();
  rmSync(scratch, {recursive: true, force: true});
}

/** Each has a scripted model and a home of its own. The model of `a` stalls after the first edit. */
async function startMachine(name) {
  const stalled = new Set();
  const model = await startScriptedModel({
    respond({userMessages, toolOutputs}) {
      if (toolOutputs.length === 0) return {run: `echo plan > begun-on-${name}.txt; git status --short`};
      if (name === 'a') stalled.add(/task \d/.exec(userMessages.join())[0]);
      if (name === 'a') return {hold: 'Now I'};
      return toolOutputs.length === 1 ? {run: `echo work > ended-on-${name}.txt`} : {say: 'Done.'};
    },
  });
  git('clone', '-q', 'origin', join(model.home, 'clone'));
  const args = [fileURLToPath(new URL('worker.mjs', import.meta.url)), server.address, shared];
  const worker = spawn(process.execPath, args, {env: model.env, stdio: ['ignore', 'pipe', 'ignore']});
  const exit = once(worker, 'exit');
  await Promise.race([
    once(worker.stdout, 'data'),
    exit.then(() => Promise.reject(new Error(`Worker ${name} did not start.`))),
  ]);
  return {worker, exit, model, stalled};
}

function countSessionsWith(text) {
  const keys = readdirSync(shared).filter(key => /^call-[\w-]+$/.test(key));
  const saves = keys.map(key => JSON.parse(gunzipSync(readFileSync(join(shared, key)))));
  return saves.filter(({checkpoint}) => atob(checkpoint?.session?.data ?? '').includes(text)).length;
}

function onPath(program) {
  return execFileSync(process.platform === 'win32' ? 'where' : 'which', [program], {encoding: 'utf8'}).trim();
}
