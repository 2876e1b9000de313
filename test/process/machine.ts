import {execFileSync} from 'node:child_process';
import {readdirSync, readFileSync} from 'node:fs';
import {createInterface} from 'node:readline';
import {fileURLToPath} from 'node:url';
import {onTestFinished} from 'vitest';
import {Child} from '../../src/process/child.js';
import {parseStat, procfsTable} from '../../src/process/posix/procfs.js';
import {psTable} from '../../src/process/posix/ps.js';
import {createSystem} from '../../src/process/system.js';

export const TABLES = [
  {name: 'procfs', table: procfsTable},
  {name: 'ps', table: psTable},
];
export const PATIENCE = {timeout: 20_000, interval: 25};

export const script = name => fileURLToPath(new URL(`../../fixtures/process/${name}.mjs`, import.meta.url));
export const sorted = pids => pids.toSorted((a, b) => a - b);
export const pidsOf = processes => sorted(processes.map(({pid}) => pid));

function procFile(pid, name) {
  try {
    return readFileSync(`/proc/${pid}/${name}`, 'utf8');
  } catch {
    return '';
  }
}

/** Kills these processes when the test ends, unless their pids have gone to others. */
export function endAfterTest(pids) {
  const startOf = pid => parseStat(procFile(pid, 'stat'))?.startedAt;
  const starts = pids.map(startOf);
  onTestFinished(() => {
    for (const [index, pid] of pids.entries()) {
      if (starts[index] === undefined || startOf(pid) !== starts[index]) continue;
      try {
        process.kill(pid, 'SIGKILL');
      } catch {
        // It has just gone.
      }
    }
  });
  return pids;
}

/** Gives each next line of a stream, parsed. */
export function jsonLines(stream) {
  const lines = createInterface({input: stream})[Symbol.asyncIterator]();
  return async () => JSON.parse((await lines.next()).value);
}

/** Starts a program in a range. */
export async function launch(table, args) {
  const system = createSystem({table});
  const facts = [];
  const token = system.newToken();
  const env = {...process.env, TEST_RANGE: token};
  const invocation = {file: process.execPath, args, env, cwd: '/', token, teardownMs: 2000};
  const child = await Child.spawn(invocation, system, fact => facts.push(fact));
  onTestFinished(() => {
    system.platform.guardian.release(token);
    system.platform.guardian.dismiss();
  });
  const pids = endAfterTest(await jsonLines(child.stdout)());
  async function end(ms, polite = []) {
    await child.end({clock: system.clock, from: system.clock.now(), ms}, polite);
    return facts.at(-1);
  }
  return {child, pids, token, end};
}

/** The live guardians whose host had this entry in its environment. */
export function guardiansWith(entry) {
  return readdirSync('/proc')
    .map(Number)
    .filter(pid => /subagent-bridge-guardian\0|reaper\.js\0/.test(procFile(pid, 'cmdline')))
    .filter(pid => procFile(pid, 'environ').split('\0').includes(entry));
}

export function stateOf(pid) {
  return execFileSync('ps', ['-o', 'stat=', '-p', String(pid)], {encoding: 'utf8'})[0];
}
