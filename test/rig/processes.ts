import {createInterface} from 'node:readline';
import {fileURLToPath} from 'node:url';
import {onTestFinished} from 'vitest';
import {Child} from '../../src/process/child.js';
import {procfsTable} from '../../src/process/posix/procfs.js';
import {psTable} from '../../src/process/posix/ps.js';
import {createSystem} from '../../src/process/system.js';
import {handleOn, processesWith, statOf} from '../../tools/machine.js';
import {IS_LINUX} from './needs.js';

export const TABLES = [...(IS_LINUX ? [{name: 'procfs', table: procfsTable}] : []), {name: 'ps', table: psTable}];
/** The table that a bridge has here. */
export const systemTable = TABLES[0].table;
export const MACOS_PS = fileURLToPath(new URL('../../fixtures/macos/ps', import.meta.url));
export const PATIENCE = {timeout: 20_000, interval: 25};

export const script = name => fileURLToPath(new URL(`../../fixtures/process/${name}.mjs`, import.meta.url));
export const sorted = pids => pids.toSorted((a, b) => a - b);
export const pidsOf = processes => sorted(processes.map(({pid}) => pid));

/** Kills these processes when the test ends, unless their pids have gone to others. */
export function endAfterTest(pids) {
  const handles = pids.map(handleOn);
  onTestFinished(() => {
    for (const signal of handles) signal('SIGKILL');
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
  return processesWith(entry).flatMap(({pid, command}) =>
    /subagent-bridge-guardian |reaper\.js$/.test(command) ? pid : [],
  );
}

export const stateOf = pid => statOf(pid).state;
