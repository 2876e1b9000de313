// The half of a bridge that works with recorded calls. It loads no provider.

import {withStop} from '../base/clock.js';
import {USUAL_LIST_LIMIT} from '../base/usual.js';
import {createSystem} from '../process/system.js';
import {CallFiles} from '../registry/call-files.js';
import {idOf} from '../registry/call-names.js';
import {earlierCall, inheritedFrom} from '../registry/continuation.js';
import type {Wait} from '../registry/journal-client.js';
import {pruneCalls} from '../registry/prune.js';
import {recoverCalls} from '../registry/recover-calls.js';
import {RemoteCall} from '../registry/remote-call.js';
import {requireJournal, StoredCalls} from '../registry/stored-calls.js';
import {realFolder, stateDirOf} from '../request/folder.js';
import {
  abortSignal,
  callback,
  check,
  checkFields,
  checkSteer,
  count,
  durationOrZero,
  listOf,
  metadata,
  text,
  toggle,
  type ValueType,
} from '../request/value-types.js';
import type {Held} from '../workspace/cleanup.js';
import type {Calls, Unapplied} from './api.js';

/** Beyond its teardown, for a host to store the outcome. */
const STORING_MS = 2000;

const RESTORING = {force: toggle, dryRun: toggle, signal: abortSignal};
const PART = {own: toggle, round: count(1)};
const WITHIN = {within: listOf(text('DIR'))};
const WAITING = {
  forMs: durationOrZero,
  signal: abortSignal,
  onEvent: callback,
  since: count(0),
  untilAsked: toggle,
  onFacts: callback,
};

/**
 * For a short program that starts no call. It works in the state directory itself, which is twice as quick as a bridge with its
 * journal process, but a frozen disk then blocks it.
 */
export function openCalls(options: {stateDir?: string} = {}): Calls {
  checkFields('openCalls', options, {stateDir: text('DIR')});
  const stored = new StoredCalls(stateDirOf(options.stateDir), createSystem());
  const calls = callsIn(stored, async () => {});
  return {...calls, close: () => calls.close().then(() => stored.close())};
}

/** `announce` resolves when a call that was started in this process a moment ago is in the journal. `close` ends the waits. */
export function callsIn(calls: StoredCalls | undefined, announce: (id: string) => Promise<unknown>): Calls {
  const waits = new Map<AbortController, Promise<unknown>>();

  const stored = (what: string): StoredCalls => requireJournal(calls, what);

  async function known(id: string): Promise<string> {
    check('id', text('ID'), id ?? null);
    await announce(id);
    return id;
  }

  async function remote(what: string, id: string, wait?: Wait): Promise<RemoteCall> {
    return new RemoteCall(await stored(what).entry(await known(id), wait), stored(what));
  }

  async function filesOf(
    what: string,
    id: string,
    given: object,
    kinds: Record<string, ValueType>,
  ): Promise<CallFiles> {
    checkFields(what, given, kinds);
    return new CallFiles(stored(what), await known(id));
  }

  return {
    stateDir: calls?.folder ?? false,
    async find(word, how = {}) {
      check('word', text('ID'), word ?? null);
      checkFields('find', how, {signal: abortSignal});
      const all = stored('find');
      return withStop(all.system.clock, how, until => idOf(word, all, how.signal && {until}));
    },
    get: async id => known(id).then(() => calls?.get(id)),
    inspect: async id => known(id).then(() => calls?.inspect(id)),
    inherited: async id => inheritedFrom(await earlierCall(await known(id), stored('continue'))),
    recording: async id => stored('recording').recording(await known(id)),
    async list(how = {}) {
      const kinds = {
        limit: count(1),
        running: toggle,
        unlanded: toggle,
        folder: text('DIR'),
        sessionId: text('ID'),
        metadata,
      };
      checkFields('list', how, kinds);
      const {limit = USUAL_LIST_LIMIT, folder, ...filter} = how;
      return (await calls?.list(limit, {...filter, folder: folder && realFolder(folder)})) ?? [];
    },
    async batch(name, how = {}) {
      checkFields('batch', how, {signal: abortSignal});
      await known(name);
      return calls ? withStop(calls.system.clock, how, until => calls.listBatch(name, how.signal && {until})) : [];
    },
    async wait(id, how = {}) {
      checkFields('wait', how, WAITING);
      const stop = new AbortController();
      const signal = AbortSignal.any([stop.signal, ...(how.signal ? [how.signal] : [])]);
      const ending = withStop(stored('wait').system.clock, {...how, signal}, async until =>
        (await remote('wait', id, {until})).wait(until, {untilAsked: !(how.onEvent ?? how.onFacts), ...how}),
      );
      waits.set(stop, ending);
      return ending.finally(() => waits.delete(stop));
    },
    async cancel(id) {
      const call = await remote('cancel', id);
      await call.cancel();
      const {store, system} = stored('cancel');
      const forMs = ((await store.spec(id))?.teardownMs ?? 0) + STORING_MS;
      return withStop(system.clock, {forMs}, until => call.wait(until));
    },
    steer: async (id, words) => (await remote('steer', id)).steer(checkSteer(words)),
    async answer(id, requestId, allowed) {
      check('requestId', text('ID'), requestId ?? null);
      check('allowed', toggle, allowed ?? null);
      return (await remote('answer', id)).answer(requestId, allowed);
    },
    diff: async (id, how = {}) => (await (await filesOf('diff', id, how, PART)).diff(how)).patch,
    patch: async (id, how = {}) => (await filesOf('patch', id, how, {...PART, ...WITHIN})).diff(how),
    stat: async (id, how = {}) => (await filesOf('stat', id, how, PART)).stat(how),
    undo: async (id, how = {}) => (await filesOf('undo', id, how, RESTORING)).undo(how),
    apply: async (id, how = {}) =>
      (await filesOf('apply', id, how, {...RESTORING, ...WITHIN, branch: text('NAME')})).apply(how),
    discard: async id => (await filesOf('discard', id, {}, {})).discard(),
    unapplied: async () => ((await calls?.settledWorkspaces.held()) ?? []).map(asUnapplied),
    async recover(how = {}) {
      checkFields('recover', how, {id: text('ID'), force: toggle});
      return recoverCalls(stored('recover'), how);
    },
    async prune(how) {
      checkFields('prune', how ?? {}, {olderThanMs: durationOrZero, force: toggle});
      check('olderThanMs', durationOrZero, how?.olderThanMs ?? null);
      const {pruned, held} = await pruneCalls(stored('prune'), how.olderThanMs, how.force);
      return {pruned, kept: held.map(asUnapplied)};
    },
    async close() {
      for (const stop of waits.keys()) stop.abort();
      await Promise.allSettled(waits.values());
    },
  };
}

function asUnapplied({id, path, isCopy}: Held): Unapplied {
  return {id, path, isWorktree: isCopy};
}
