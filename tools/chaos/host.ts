// A program that uses the bridge as any other would, with the journal and the guardian on. It judges nothing.

import {ChildProcess} from 'node:child_process';
import {appendFileSync, readdirSync, readFileSync} from 'node:fs';
import {join} from 'node:path';
import {setTimeout as sleep} from 'node:timers/promises';
import {acp} from '../../providers/acp/index.js';
import {claudeCode} from '../../providers/claude-code/index.js';
import {codex} from '../../providers/codex/index.js';
import {bridgeOf as bridgeOver} from '../../src/bridge/bridge.js';
import {Host} from '../../src/bridge/host.js';
import {type Bridge, type Call, type CallRequest, createBridge, type Provider} from '../../src/index.js';
import {deadline} from '../../src/integrations/tools-execute.js';
import {psTable} from '../../src/process/posix/ps.js';
import {startDecoy} from './decoys.js';
import {sabotage} from './sabotage.js';
import type {Habits, Orders, Pause, Seen} from './types.js';

const BEAT_MS = 5;
const LEAST_PAUSE_MS = 20;
const TOOL = {timeoutMs: 50, graceMs: 50};

const [root = '', stateDir, sabotaged] = process.argv.slice(2);
const agent = {bin: '/bin/sh', args: ['agent.sh'], env: {PATH: '/usr/bin:/bin'}, inheritEnv: false};
const providers = [
  codex(agent),
  claudeCode(agent),
  acp(agent),
  acp({name: 'missing', bin: join(root, 'missing')}),
  acp({name: 'not-executable', bin: join(root, 'not-executable')}),
];
const bridge = createBridge({providers, stateDir});
// The host's own child, in its group and session. Descriptor 4 is a pipe from the harness, so it outlives a killed host.
const decoy = startDecoy(root, 4);
decoy.unref();

/** In milliseconds, how long this thread has run, and how long it has waited for a processor. */
function schedule(): number[] {
  return readFileSync('/proc/thread-self/schedstat', 'utf8')
    .split(' ', 2)
    .map(nanoseconds => Number(nanoseconds) / 1e6);
}

// A spawn waits for the new process to get a processor too.
let childStarvedMs = 0;
const spawn = Reflect.get(ChildProcess.prototype, 'spawn') as (options: unknown) => unknown;
Reflect.set(ChildProcess.prototype, 'spawn', function (this: ChildProcess, options: unknown): unknown {
  const asleepMs = (): number => schedule().reduce((left, ms) => left - ms, performance.now());
  const before = asleepMs();
  try {
    return spawn.call(this, options);
  } finally {
    childStarvedMs += Math.max(0, asleepMs() - before);
  }
});

const pauses: Pause[] = [];
const reading = (): {at: number; starvedMs: number} => ({
  at: Date.now(),
  starvedMs: Number(schedule()[1]) + childStarvedMs,
});
let last = reading();
function beat(): void {
  const now = reading();
  const ms = now.at - last.at - BEAT_MS;
  if (ms > LEAST_PAUSE_MS) pauses.push({to: now.at, ms, starvedMs: Math.min(ms, now.starvedMs - last.starvedMs)});
  while (Number(pauses[0]?.to) < now.at - 120_000) pauses.shift();
  last = now;
}
setInterval(beat, BEAT_MS).unref();

async function wrappedTool(kind: string): Promise<Seen['tool']> {
  const tool = () =>
    kind === 'never' ? new Promise(() => {}) : sleep(150).then(() => Promise.reject(new Error('late')));
  const result = (await deadline(TOOL)({name: kind}, tool)) as {error: {info: {code: string}}};
  return {code: result.error.info.code, at: Date.now(), boundMs: TOOL.timeoutMs + TOOL.graceMs};
}

function follow(call: Call, folder: string, habits: Habits, seen: Seen): void {
  const cancel = () => {
    seen.cancelledAt ??= Date.now();
    call.cancel();
  };
  if (habits.cancelMs === 0) cancel();
  if (habits.cancelMs !== undefined) for (const ms of [0, 5]) setTimeout(cancel, habits.cancelMs + ms);
  call.on('event', event => {
    if (event.type === 'turn') seen.verdictAt = Date.now();
    if (event.type === 'outcome') seen.outcomes++;
    if (event.type === 'notice' && event.code === 'attempt-failed' && habits.cancelsInBackoff) setTimeout(cancel, 50);
    if (habits.isDoomed && ['text', 'turn'].includes(event.type)) {
      appendFileSync(join(folder, 'heard'), `${JSON.stringify({...event, at: Date.now()})}\n`);
    }
    if (habits.listener === 'throws') throw new Error('a bad listener');
  });
  if (habits.listener === 'slow') dawdle(call);
}

async function dawdle(call: Call): Promise<void> {
  for await (const _event of call) await sleep(200);
}

/** A bridge for one call, which has been made ready for it. */
async function bridgeOf(wanted: NonNullable<Habits['bridge']>, request: CallRequest, folder: string): Promise<Bridge> {
  if (wanted.kind === 'own') return createBridge({providers, stateDir: join(folder, 'state')});
  // Its pids have start times of another kind, so it cannot share a journal.
  if (wanted.kind === 'ps')
    return bridgeOver(new Host({providers, stateDir: join(folder, 'state')}, {table: psTable()}));
  if (wanted.kind === 'queue') {
    const queued = createBridge({providers, stateDir, maxConcurrent: 2});
    for (let left = wanted.ahead; left > 0; left--) queued.start({provider: 'missing', prompt: 'p'});
    return queued;
  }
  // The first standby is started in the current folder, for a request with no options. The scripts know only `full`.
  const {command, connect, ...provider} = providers.find(({name}) => name === request.provider) as Provider;
  const atFull: Provider = {
    ...provider,
    standby: 1,
    command: setup => command({...setup, permissions: 'full'}),
    connect: (channel, setup) => connect(channel, {...setup, permissions: 'full'}),
  };
  process.chdir(folder);
  const ready = createBridge({providers: [atFull], stateDir});
  process.chdir(root);
  request.permissions = undefined;
  return sleep(wanted.afterMs, ready);
}

const orders: Orders = {
  async call({number, folder, request, habits}) {
    const full: CallRequest = {permissions: 'full', ...request, prompt: 'p'.repeat(habits.promptLength)};
    const {approver} = habits;
    if (approver)
      full.onApproval = () => (approver === 'never-answers' ? new Promise(() => {}) : approver === 'allows');
    if (habits.isAborted) full.signal = AbortSignal.abort();
    const own = habits.bridge && (await bridgeOf(habits.bridge, full, folder));
    const earlier = habits.continues && (await own?.run({...full, timeoutMs: undefined}));
    const seen: Seen = {acceptedAt: Date.now(), settledAt: 0, outcomes: 0, pauses: []};
    if (habits.isDetached) {
      await using(folder, other => other.detach(full));
      return seen;
    }
    const {prompt, timeoutMs, teardownMs} = full;
    const call =
      earlier && own ? await own.continue(earlier.id, {prompt, timeoutMs, teardownMs}) : (own ?? bridge).start(full);
    follow(call, folder, habits, seen);
    const tool = habits.tool && wrappedTool(habits.tool);
    const settling = sabotaged
      ? sabotage(call.outcome, {number, cwd: folder, decoy, hasRepository: full.cwd !== folder})
      : call.outcome;
    seen.outcome = await settling;
    seen.settledAt = Date.now();
    seen.tool = await tool;
    await own?.close();
    beat();
    return {...seen, pauses: pauses.filter(({to}) => to > seen.acceptedAt)};
  },
  recover: ({folder}) => using(folder, async other => other.get((await other.list())[0]?.id ?? '')),
  async restore({action, id, folder}) {
    const restore = (from: Bridge): Promise<string | undefined> =>
      // A locked journal stores an outcome only after the call has given it.
      from
        .wait(id)
        .then(() => from[action](id))
        // These agents report no tools, so an undo cannot tell their edits from a user's, and has to say so.
        .then(done =>
          done.warnings.some(each => each.startsWith('Left as it is')) ? from.undo(id, {force: true}) : done,
        )
        .then(
          ({ok, conflicts}) => (ok ? undefined : `${action} conflicts in ${conflicts}`),
          error => `${action} failed: ${error.message}`,
        );
    return folder ? using(folder, restore) : restore(bridge);
  },
  async ping() {},
  async measure() {
    // The bridge loads these once, at the first schema and the first request for approval. That is no growth.
    await Promise.all([import('ajv/dist/2020.js'), import('unbash')]);
    // An outcome that is large, or has met a lock, may be stored after its call has ended.
    const isStoring = async (): Promise<boolean> =>
      (await bridge.list({limit: 1})).some(({state}) => state !== 'settled');
    for (let tries = 0; tries < 100 && (await isStoring()); tries++) await sleep(100);
    // Lets the timers of the bad listeners and tools run out.
    await sleep(300);
    globalThis.gc?.();
    await sleep(20);
    globalThis.gc?.();
    const {heapUsed, external, rss} = process.memoryUsage();
    return {bytes: heapUsed + external, rss, descriptors: readdirSync('/proc/self/fd').length};
  },
};

/** A call whose host or worker is to be killed has a journal of its own, in its folder. */
async function using<T>(folder: string, work: (other: Bridge) => Promise<T>): Promise<T> {
  const other = createBridge({providers, stateDir: join(folder, 'state')});
  try {
    return await work(other);
  } finally {
    await other.close();
  }
}

process.on('message', async ({ticket, order, details}: {ticket: number; order: keyof Orders; details: never}) => {
  const answer = await orders[order](details);
  if (process.connected) process.send?.({ticket, answer});
});
process.on('disconnect', () => bridge.close());
process.send?.({decoy: decoy.pid});
