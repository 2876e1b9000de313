// Carries out one plan, and gathers what the checks need.

import {mkdirSync, statSync, writeFileSync} from 'node:fs';
import {rm} from 'node:fs/promises';
import {join} from 'node:path';
import {setTimeout as sleep} from 'node:timers/promises';
import {commandOf, folderOf, handleOn, processesIn, statOf, textOf} from '../machine.js';
import {ROOT} from '../programs.js';
import {startDecoy, watchDecoy} from './decoys.js';
import {type Host, startHost} from './host-handle.js';
import {lock, recordIn} from './journal.js';
import {auditEdits, makeRepository} from './repository.js';
import type {Blow, Orphaned, Plan, Trial} from './types.js';

const WORKER = join(ROOT, 'dist/bin/worker.js');
/** How long past its bound a call is waited for. After that it is unsettled, not late. */
const PATIENCE_MS = 8000;

/** Each gives whether it met its target. */
const BLOWS: Record<string, (blow: Blow, at: {folder: string; host: Host}) => unknown> = {
  'kill-agent': ({signal = 'SIGKILL'}, {folder}) => agentIn(folder)?.(signal),
  'freeze-agent': (_, {folder}) => agentIn(folder)?.('SIGSTOP'),
  async 'pause-agent'({forMs = 0}, {folder}) {
    const agent = agentIn(folder);
    return agent?.('SIGSTOP') && sleep(forMs).then(() => agent('SIGCONT') || true);
  },
  'pause-host': ({forMs = 0}, {host}) => host.pause(forMs).then(() => true),
  'kill-host': (_, {host}) => host.kill(),
  'kill-journal': (_, {host}) => host.helpers(`journal.cjs ${host.stateDir}`).some(pid => handleOn(pid)('SIGKILL')),
  'kill-worker'(_, {folder}) {
    const [agent = 0] = reported(folder, 'agents');
    const {parent} = statOf(agent);
    return agent && commandOf(parent).includes(WORKER) && handleOn(parent)('SIGKILL');
  },
  'lock-journal': ({forMs = 0}, {host}) => lock(host.stateDir, forMs),
};

const writtenAt = (...path: string[]): number | undefined => statSync(join(...path), {throwIfNoEntry: false})?.mtimeMs;

/** The pids that a call's processes wrote to `file`, and that still work in its folder. */
function reported(folder: string, file: string): number[] {
  const pids = textOf(folder, file).split('\n').map(Number);
  return pids.filter(pid => pid > 1 && folderOf(pid) === folder);
}

function agentIn(folder: string): ReturnType<typeof handleOn> | undefined {
  const [pid] = reported(folder, 'agents');
  return pid ? handleOn(pid) : undefined;
}

async function until(isSo: () => unknown, end: number, everyMs: number): Promise<void> {
  while (!isSo() && Date.now() < end) await sleep(everyMs);
}

async function unlessAfter<T>(end: number, work: Promise<T>): Promise<T | undefined> {
  let timer: NodeJS.Timeout;
  const expiry = new Promise<undefined>(resolve => {
    timer = setTimeout(() => resolve(undefined), end - Date.now());
  });
  return Promise.race([work, expiry]).finally(() => clearTimeout(timer));
}

/** Gives the host two seconds to start another. */
async function killGuardian(host: Host): Promise<void> {
  const guardians = (): number[] => host.helpers('subagent-bridge-guardian');
  const killed = guardians().filter(pid => handleOn(pid)('SIGKILL'));
  await until(() => guardians().some(pid => !killed.includes(pid)), Date.now() + 2000, 40);
  // A host that answers has finished telling the new one.
  await host.ask('ping');
}

export async function runTrial(plan: Plan, root: string, steadyHost: Host): Promise<Trial> {
  const {number, blow, request} = plan;
  const folder = join(root, 'calls', String(number));
  mkdirSync(folder, {recursive: true});
  writeFileSync(join(folder, 'agent.sh'), plan.script);
  const cwd = plan.repository ? makeRepository(root, folder, plan.repository) : folder;
  const isDoomed = blow?.kind === 'kill-host';
  const host = isDoomed ? await startHost(root, join(folder, 'state')) : steadyHost;
  const end = Date.now() + request.timeoutMs + request.teardownMs + PATIENCE_MS;

  let isOver = false;
  const habits = {...plan.host, isDoomed};
  const answered = host.ask('call', {number, folder, request: {...request, cwd}, habits}).then(seen => {
    isOver = !habits.isDetached;
    return seen;
  });
  const appears = (file: string): Promise<void> => until(() => isOver || writtenAt(folder, file), end, 4);
  const decoying = plan.hasDecoy ? appears('agents').then(() => startDecoy(root)) : undefined;

  let struckAt = 0;
  let striking: unknown;
  const strike = BLOWS[blow?.kind ?? ''];
  if (blow && strike) {
    if (blow.once) await appears(blow.once);
    if (blow.isUnguarded) await killGuardian(host);
    await sleep(blow.afterMs);
    struckAt = Date.now();
    striking = strike(blow, {folder, host});
  }
  if (isDoomed) await host.exited;
  const witness =
    isDoomed || habits.isDetached
      ? {orphaned: await awaitGuardian(plan, folder, steadyHost, struckAt)}
      : {seen: await unlessAfter(end, answered)};
  isOver = true;

  const [left, account] = [await leftIn(folder), accountIn(folder)];
  const wasStruck = Boolean(await striking);
  const outcome = witness.seen?.outcome ?? witness.orphaned?.record?.outcome;
  const restore = (action: 'undo' | 'apply'): Promise<string | undefined> =>
    steadyHost.ask('restore', {action, id: outcome?.id ?? '', folder: isDoomed || habits.bridge ? folder : undefined});
  const audit =
    plan.repository && outcome
      ? await auditEdits(folder, {outcome, isInWorktree: request.worktree === true, restore})
      : {lostEdits: [], edits: {made: 0, warnedOf: 0}};
  const decoy = await decoying;
  const decoys = Number(Boolean(decoy)) + Number(isDoomed);
  const harms = [decoy?.pid && watchDecoy(root, decoy.pid)(), isDoomed && host.harmToDecoy()];
  const trial = {
    ...witness,
    ...audit,
    stops: host.stops.slice(-20),
    left,
    account,
    wasStruck,
    decoys,
    harm: harms.filter(harm => typeof harm === 'string'),
  };
  decoy?.stdin?.end();
  if (isDoomed) await host.dismiss();
  for (const pid of [...reported(folder, 'agents'), ...reported(folder, 'strays')]) handleOn(pid)('SIGKILL');
  // A guardian may still be making files there. The folder then goes at the end of the run.
  await rm(folder, {recursive: true, force: true}).catch(() => {});
  return trial;
}

/** What becomes of a call whose host or worker was killed. Unless there is a rival, only the guardian can settle it. */
async function awaitGuardian(
  {blow, request}: Plan,
  folder: string,
  steadyHost: Host,
  struckAt: number,
): Promise<Orphaned> {
  const end = struckAt + request.teardownMs + PATIENCE_MS;
  const concurrent = blow?.hasRival ? steadyHost.ask('recover', {folder}) : undefined;
  // Polling shows how starved the machine is, and the guardian has to start Node on that machine.
  let starvedMs = 0;
  let lastSeenAt = struckAt;
  let record: Orphaned['record'];
  for (let before = Date.now(); before < end; before = Date.now()) {
    if (processesIn(folder).length > 0) lastSeenAt = before;
    record = recordIn(join(folder, 'state'));
    // The row of a call that has started its agent may still be on its way.
    if (record ? record.outcome : lastSeenAt < before && !writtenAt(folder, 'agents')) break;
    const asleepAt = Date.now();
    await sleep(40);
    starvedMs += Math.max(0, Date.now() - asleepAt - 60);
  }
  const heard = textOf(folder, 'heard')
    .split('\n')
    .slice(0, -1)
    .map(line => JSON.parse(line));
  return {
    record,
    struckAt,
    lastSeenAt,
    starvedMs,
    heard,
    rivalsOutcome: concurrent && (await unlessAfter(end, concurrent)),
  };
}

async function leftIn(folder: string): Promise<string[]> {
  const left = processesIn(folder).map(({pid, command}) => `${pid} (${command})`);
  // One that keeps forking can slip through a listing, but not without leaving its mark.
  const hops = textOf(folder, 'hops');
  if (hops && (await sleep(120, true)) && textOf(folder, 'hops') !== hops) left.push('a process that keeps forking');
  return left;
}

const accountIn = (folder: string): Trial['account'] => ({
  launches: textOf(folder, 'agents').split('\n').length - 1,
  said: textOf(folder, 'said').length,
  concludedAt: writtenAt(folder, 'concluded'),
  complaint: textOf(folder, 'complaint').trim(),
});
