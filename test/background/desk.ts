import {mkdtempSync, realpathSync, rmSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {execa} from 'execa';
import {expect, vi} from 'vitest';
import {agentFlags, CLI} from '../command.js';
import {PATIENCE, stateOf} from '../process/machine.js';
import {processesIn} from '../real-agents.js';
import {fixture, isAlive} from '../stand-in.js';

export const AGENT = agentFlags('background/steerable');

/** The environment that gives a worker a fault. */
export const workerFault = fault => ({
  NODE_OPTIONS: `--require "${fixture('background/worker-fault').replace(/mjs$/, 'cjs')}"`,
  WORKER_FAULT: fault,
});

export const untilGone = (...pids) => vi.waitFor(() => expect(pids.filter(isAlive)).toEqual([]), PATIENCE);
export const untilFrozen = pid => vi.waitFor(() => expect(stateOf(pid)).toBe('T'), PATIENCE);

/** The built command in a scratch home. It takes the test's context, so that tests can run side by side. */
export function desk({onTestFinished}, stateName = 'state') {
  const home = realpathSync(mkdtempSync(join(tmpdir(), 'bridge-')));
  const stateDir = join(home, stateName);
  const base = {PATH: process.env.PATH, HOME: home, SUBAGENT_BRIDGE_STATE_DIR: stateDir};
  onTestFinished(async () => {
    // Only this test's processes work in its home.
    for (const {pid} of await processesIn(home)) {
      try {
        process.kill(pid, 'SIGKILL');
      } catch {
        // It has just gone.
      }
    }
    rmSync(home, {recursive: true, force: true, maxRetries: 10});
  });
  const node = (args, {env = {}, input = ''} = {}) =>
    execa(process.execPath, args, {reject: false, extendEnv: false, cwd: home, input, env: {...base, ...env}});
  const cli = (args, options?) => node([CLI, ...args], options);
  async function json(args, options?) {
    const {stdout, stderr, exitCode} = await cli([...args, '--json'], options);
    if (!stdout) throw new Error(stderr);
    return {...JSON.parse(stdout), exitCode};
  }
  const detach = (prompt, flags: string[] = [], options?) =>
    json(['run', 'codex', prompt, ...AGENT, '--detach', '--handoff', '40s', ...flags], options);
  const until = (id, state) =>
    vi.waitFor(async () => {
      const call = await json(['show', id]);
      expect(call.state).toBe(state);
      return call;
    }, PATIENCE);
  /** A detached call in mid-turn, as `show` gives it. */
  const holding = async (flags: string[] = [], options?) => until((await detach('hold', flags, options)).id, 'running');
  return {home, stateDir, node, cli, json, detach, until, holding};
}
