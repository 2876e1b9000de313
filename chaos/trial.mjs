// Carries out one plan, and gathers what the checks need.
import {mkdirSync, rmSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {setTimeout as sleep} from 'node:timers/promises';
import {fileURLToPath} from 'node:url';
import {startDecoy, watchDecoy} from './decoys.mjs';
import {startHost} from './host-handle.mjs';
import {lock, recordIn} from './journal.mjs';
import {commandOf, handleOn, processesIn, reported, statOf, textOf, writtenAt} from './machine.mjs';

const WORKER = fileURLToPath(new URL('../dist/bin/worker.js', import.meta.url));
/** How long past its bound a call is waited for. After that it is unsettled, not late. */
const PATIENCE_MS = 8000;

/** Each gives whether it met its target. */
const BLOWS = {
  'kill-agent': ({signal}, {folder}) => agentIn(folder)?.(signal),
  'freeze-agent': (_, {folder}) => agentIn(folder)?.('SIGSTOP'),
  async 'pause-agent'({forMs}, {folder}) {
    const agent = agentIn(folder);
    return agent?.('SIGSTOP') && sleep(forMs).then(() => agent('SIGCONT') || true);
  },
  'pause-host': ({forMs}, {host}) => host.pause(forMs).then(() => true),
  'kill-host': (_, {host}) => host.kill(),
  'kill-worker'(_, {folder}) {
    const [agent] = reported(folder, 'agents');
    const {parent} = statOf(agent);
    return agent && commandOf(parent).includes(WORKER) && handleOn(parent)('SIGKILL');
  },
  'lock-journal': ({forMs}, {host}) => lock(host.stateDir, forMs),
};

function agentIn(folder) {
  const [pid] = reported(folder, 'agents');
  return pid ? handleOn(pid) : undefined;
}

async function until(isSo, end, everyMs) {
  while (!isSo() && Date.now() < end) await sleep(everyMs);
}

async function unlessAfter(end, work) {
  let timer;
  const expiry = new Promise(resolve => {
    timer = setTimeout(resolve, end - Date.now());
  });
  return Promise.race([work, expiry]).finally(() => clearTimeout(timer));
}

export async function runTrial(plan, root, steadyHost) {
  const {number, blow, request} = plan;
  const folder = join(root, 'calls', String(number));
  mkdirSync(folder, {recursive: true});
  writeFileSync(join(folder, 'agent.sh'), plan.script);
  const isDoomed = blow?.kind === 'kill-host';
  const hasOwnHost = isDoomed || Boolean(plan.host.isAlone);
  const host = hasOwnHost ? await startHost(root, join(folder, 'state')) : steadyHost;
  const end = Date.now() + request.timeoutMs + request.teardownMs + PATIENCE_MS;

  let isOver = false;
  const habits = {...plan.host, isDoomed};
  const answered = host.ask('call', {number, request: {...request, cwd: folder}, habits}).then(seen => {
    isOver = !habits.isDetached;
    return seen;
  });
  const appears = file => until(() => isOver || writtenAt(folder, file), end, 4);
  const decoying = plan.hasDecoy ? appears('agents').then(() => startDecoy(root)) : undefined;

  const trial = {};
  let striking;
  if (blow?.kind in BLOWS) {
    if (blow.once) await appears(blow.once);
    await sleep(blow.afterMs);
    trial.struckAt = Date.now();
    striking = BLOWS[blow.kind](blow, {folder, host});
  }
  if (isDoomed || habits.isDetached) {
    if (isDoomed) await host.exited;
    trial.orphaned = await awaitGuardian(plan, folder, steadyHost, trial.struckAt);
  } else {
    trial.seen = await unlessAfter(end, answered);
  }
  isOver = true;

  trial.left = await leftIn(folder);
  trial.account = accountIn(folder);
  trial.wasStruck = Boolean(await striking);
  const decoy = await decoying;
  trial.decoys = Number(Boolean(decoy)) + Number(hasOwnHost);
  trial.harm = [decoy && watchDecoy(root, decoy.pid)(), hasOwnHost && host.harmToDecoy()].filter(Boolean);
  decoy?.stdin.end();
  if (hasOwnHost) await host.dismiss();
  for (const pid of [...reported(folder, 'agents'), ...reported(folder, 'strays')]) handleOn(pid)('SIGKILL');
  rmSync(folder, {recursive: true, force: true, maxRetries: 5});
  return trial;
}

/** What becomes of a call whose host or worker was killed. Unless there is a rival, only the guardian can settle it. */
async function awaitGuardian({blow, request}, folder, steadyHost, struckAt) {
  const end = struckAt + request.teardownMs + PATIENCE_MS;
  const rival = blow.hasRival ? steadyHost.ask('recover', {folder}) : undefined;
  // Polling shows how starved the machine is, and the guardian has to start Node on that machine.
  let starvedMs = 0;
  let lastSeenAt = struckAt;
  let record;
  for (let before = Date.now(); before < end; before = Date.now()) {
    if (processesIn(folder).length > 0) lastSeenAt = before;
    record = recordIn(join(folder, 'state'));
    if (record ? record.outcome : lastSeenAt < before) break;
    const asleepAt = Date.now();
    await sleep(40);
    starvedMs += Math.max(0, Date.now() - asleepAt - 60);
  }
  const heard = textOf(folder, 'heard').split('\n').slice(0, -1).map(JSON.parse);
  return {record, lastSeenAt, starvedMs, heard, rivalsOutcome: rival && (await unlessAfter(end, rival))};
}

async function leftIn(folder) {
  const left = processesIn(folder).map(pid => `${pid} (${commandOf(pid)})`);
  // One that keeps forking can slip through a listing, but not without leaving its mark.
  const hops = textOf(folder, 'hops');
  if (hops && (await sleep(120, true)) && textOf(folder, 'hops') !== hops) left.push('a process that keeps forking');
  return left;
}

const accountIn = folder => ({
  launches: textOf(folder, 'agents').split('\n').length - 1,
  said: textOf(folder, 'said').length,
  concludedAt: writtenAt(folder, 'concluded'),
  complaint: textOf(folder, 'complaint').trim(),
});
