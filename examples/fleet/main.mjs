// Starts a Temporal server and two workers, gives them four tasks, and kills one worker in the middle of its two. The other meets a
// usage limit. The patches then become commits of one clone.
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
  while (doomed.stalled.size < 2 || countSessionsWith('?? begun-on-a.') < 2) await sleep(100);
  console.log(`Killing worker a, which is in the middle of ${[...doomed.stalled].sort().join(' and ')}.`);
  doomed.worker.kill('SIGKILL');
  for (const [index, {ok, provider, text, error, changes, patch}] of (await Promise.all(results)).entries()) {
    const files = changes?.files.map(({path}) => path).join(', ');
    console.log(`task ${index + 1}, ${provider}: ${ok ? text : error.message} (${files})`);
    if (ok) commit(patch, `Do task ${index + 1}`);
    else process.exitCode = 1;
  }
  console.log(`\n${git('-C', 'origin', 'log', '--format=%s')}`);
} finally {
  for (const {worker} of machines) worker.kill();
  await Promise.all(machines.map(({exit, model}) => exit.then(model.close)));
  await server.teardown();
  rmSync(scratch, {recursive: true, force: true});
}

/** Each patch has passed by itself. The check runs again on what they make together. */
function commit(patch, subject) {
  const origin = join(scratch, 'origin');
  execFileSync('git', ['apply', '--3way', '--quiet'], {cwd: origin, input: patch, stdio: 'pipe'});
  git('-C', origin, 'diff', '--check', 'HEAD');
  git('-C', origin, 'commit', '-q', '-m', subject);
}

/** Each has a scripted model and a home of its own. The model of `a` stalls after the first edit, and that of `b` refuses Codex once. */
async function startMachine(name) {
  const stalled = new Set();
  let hasRefused = false;
  const model = await startScriptedModel({
    respond({api, userMessages, toolOutputs}) {
      const asked = userMessages.join();
      const [task, number] = /task (\d)/.exec(asked);
      if (asked.includes('Review the change'))
        return toolOutputs.length > 0 ? {say: 'Reviewed.'} : {tool: 'StructuredOutput', input: {findings: []}};
      if (toolOutputs.length === 0) return {run: `echo plan > begun-on-${name}.${number}; git status --short`};
      if (name === 'a') stalled.add(task);
      if (name === 'a') return {hold: 'Now I'};
      if (toolOutputs.length === 1) return {run: `echo work > ended-on-${name}.${number}`};
      if (api !== 'responses' || hasRefused) return {say: 'Done.'};
      hasRefused = true;
      console.log(`Codex is at its usage limit for three seconds, so ${task} waits on a timer.`);
      const reset = String(Math.ceil(Date.now() / 1000) + 3);
      const headers = {'x-codex-primary-used-percent': '100', 'x-codex-primary-reset-at': reset};
      return {status: 429, error: {type: 'usage_limit_reached'}, headers};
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
