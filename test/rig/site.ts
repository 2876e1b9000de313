import {existsSync, mkdtempSync, readFileSync, realpathSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {execa} from 'execa';
import {expect, onTestFinished, vi} from 'vitest';
import {openDatabase} from '../../src/store/sqlite.js';
import {handleOn, isAlive, processesIn} from '../../tools/machine.js';
import {agentFlags, CLI} from './command.js';
import {removeFolder} from './folders.js';
import {endAfterTest, PATIENCE, stateOf} from './processes.js';
import {fixture, standIn} from './stand-in.js';

export const AGENT = agentFlags('background/steerable');

/** The environment that gives a worker a fault. */
export const workerFault = fault => ({
  NODE_OPTIONS: `--require "${fixture('background/worker-fault').replace(/mjs$/, 'cjs')}"`,
  WORKER_FAULT: fault,
});

export const untilGone = (...pids) => vi.waitFor(() => expect(pids.filter(isAlive)).toEqual([]), PATIENCE);
export const untilFrozen = pid => vi.waitFor(() => expect(stateOf(pid)).toBe('T'), PATIENCE);

/**
 * A home, a state directory and a working folder, which bridges and the built command share.
 * Tests that run side by side pass their context.
 */
export function site(context = {onTestFinished}, stateName = 'state') {
  const [home, cwd] = [0, 1].map(() => realpathSync(mkdtempSync(join(tmpdir(), 'bridge-'))));
  const stateDir = join(home, stateName);
  context.onTestFinished(async () => {
    // Only this test's processes work in its home.
    for (const {pid} of processesIn(home)) handleOn(pid)('SIGKILL');
    await Promise.all([home, cwd].map(removeFolder));
  });

  const base = {PATH: process.env.PATH, HOME: home, SUBAGENT_BRIDGE_STATE_DIR: stateDir};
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
  const lines = (name, folder = cwd) =>
    existsSync(join(folder, name)) ? readFileSync(join(folder, name), 'utf8').split('\n').slice(0, -1) : [];

  return {
    home,
    stateDir,
    cwd,
    node,
    cli,
    json,
    detach,
    until,
    /** A detached call in mid-turn, as `show` gives it. */
    holding: async (flags: string[] = [], options?) => until((await detach('hold', flags, options)).id, 'running'),
    lines,
    attempts: () => lines('attempts').map(line => JSON.parse(line)),
    bridge: (options = {}) => standIn('stages/fails-in-turn', {stateDir, ...options}),
    request: (more = {}) => ({provider: 'codex', prompt: 'answer answer answer', cwd, ...more}),
    /** Waits for the pid that a command writes to the file `pid`. */
    async pid() {
      await vi.waitFor(() => expect(lines('pid')).toHaveLength(1), PATIENCE);
      return endAfterTest([Number(lines('pid')[0])])[0];
    },
    sql(statement) {
      const database = openDatabase(join(stateDir, 'journal.sqlite'), {timeout: 10_000});
      const rows = database.prepare(statement).all();
      database.close();
      return rows;
    },
  };
}
