import {Child} from '../process/child.js';
import {newToken} from '../process/marks.js';
import type {System} from '../process/system.js';
import {mayLaunch} from './authorization.js';
import type {CallLog} from './log.js';
import type {Plan} from './plan.js';
import type {Readiness, Surroundings} from './surroundings.js';

/** Sees to it that the folder is ready, or that the call has a verdict. */
export async function prepare(plan: Plan, log: CallLog, around: Surroundings): Promise<void> {
  const {system, keeper} = around;
  if (plan.prepare === undefined || !keeper) return;
  const {workspace} = keeper;
  let claim: 'begun' | 'again' | 'stop' = 'again';
  while (claim === 'again') {
    if ((await workspace.look()) !== 'due' || !(await mayLaunch('prepare', plan, log, around))) return;
    claim = await workspace.begin();
  }
  if (claim === 'stop') return;

  const token = newToken();
  log.add({type: 'launch', token, prepare: plan.prepare});
  await keeper.beforeSpawn();
  const readiness = await run(plan.prepare, token, plan, log, system);
  // That one is stored with the outcome, so that whoever waits for the folder learns of the range at the same moment.
  if (readiness !== 'unconfirmed') await workspace.finish(readiness);
}

async function run(
  command: string,
  token: string,
  {setup: {cwd}, teardownMs}: Plan,
  log: CallLog,
  system: System,
): Promise<Readiness> {
  const {decided} = log;
  // The one place where a user's text meets a shell: `prepare` is a shell command by definition.
  const launch = {file: '/bin/sh', args: ['-c', command], env: {...process.env, PWD: cwd}, cwd, token, teardownMs};
  const child = await Child.spawn(launch, system, log.add, decided);
  if (!child) return 'failed';
  child.stdin.end();
  child.stdout.on('data', (chunk: Buffer) => child.keep(chunk));

  await decided.unless(child.exit.opened);
  const wasCutShort = !child.exit.isOpen;
  await child.end({clock: system.clock, from: Math.min(log.stoppingSince, system.clock.now()), ms: teardownMs}, []);

  const {range, exit} = log.arbiter.process;
  if (range !== 'empty') {
    const message = 'The prepare command left processes that could not be ended, so the agent was not started.';
    log.add({type: 'fault', code: 'PREPARE_FAILED', reason: 'unconfirmed', message});
    return 'unconfirmed';
  }
  if (wasCutShort) return 'interrupted';
  if (exit?.code === 0) return 'ready';
  const message = `The prepare command failed in ${cwd}. Its files are left as they are, and the next call tries again.`;
  log.add({type: 'fault', code: 'PREPARE_FAILED', reason: 'exit', message});
  return 'failed';
}
