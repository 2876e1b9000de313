import {join} from 'node:path';
import type {Provider} from '../../contract.js';
import type {StoredCalls} from '../../remote/stored-calls.js';
import {frozen} from '../../request/spec.js';
import {differenceOf, hashesOf, type Marks, marksOf} from '../folder-settings.js';
import type {Scope, Step} from '../scope.js';

/**
 * `trust` covers the folder's settings as they were when it was given: as the call was accepted, with `prepare` when the folder
 * was ready, and for one that is taken over from an earlier call as they were then. Otherwise one agent could write a hook in
 * its sandbox, and the next would run it outside.
 */
export function trust(calls: StoredCalls | undefined): Record<'note' | 'notePrepared' | 'confirm', Step> {
  let trusted: Map<Provider, Marks> | undefined;
  let lapse: string | undefined;

  async function look({call, spec: {setup, sequel}, note}: Scope): Promise<void> {
    const {cwd} = setup;
    const marks = call.task.providers.map(async each => [each, await marksOf(each, cwd)] as const);
    trusted = new Map(await Promise.all(marks));
    if (!calls) return;
    const now = await hashesOf(new Map([...trusted.values()].flatMap(each => [...each])), cwd);
    const given = sequel?.keepsTrust ? await trustedBy(sequel.after, calls).catch(() => undefined) : now;
    if (given) note({type: 'trusted', hashes: Object.fromEntries(given)});
    // The earlier call may have had further providers.
    const names = call.task.providers.flatMap(({projectFiles = []}) => projectFiles);
    const changed =
      given && differenceOf(new Map([...given].filter(([path]) => names.some(name => path.includes(name)))), now);
    if (!given) lapse = `The journal no longer shows which settings the call ${sequel?.after} trusted`;
    if (changed !== undefined) lapse = `${join(cwd, changed)} has changed since the conversation was given trust`;
  }

  async function changeIn({call, spec: {setup}}: Scope): Promise<string | undefined> {
    const changed = differenceOf(trusted?.get(call.provider) ?? new Map(), await marksOf(call.provider, setup.cwd));
    return changed && `${join(setup.cwd, changed)} has changed since the call was accepted`;
  }

  return {
    async note(scope, next) {
      if (scope.spec.prepare === undefined && !scope.call.hasNewCopy) await scope.until(look(scope));
      await next();
    },
    async notePrepared(scope, next) {
      if (!trusted) await scope.until(look(scope));
      await next();
    },
    async confirm(scope, next) {
      const {call, spec} = scope;
      // Under `full` there is no sandbox to leave.
      const cause = spec.setup.permissions === 'full' ? undefined : (lapse ?? (await scope.until(changeIn(scope))));
      if (scope.decided.isOpen) return;
      if (cause === undefined) return next();
      call.warn(
        `${cause}, so ${spec.provider} went on without the folder's settings. Review it, and run the task again with --trust if it needs them.`,
      );
      await next(scope.child(frozen({...spec, setup: {...spec.setup, trust: false}})));
    },
  };
}

async function trustedBy(id: string, calls: StoredCalls): Promise<Marks | undefined> {
  for await (const {facts} of calls.pages(id))
    for (const fact of facts) if (fact.type === 'trusted') return new Map(Object.entries(fact.hashes));
  return undefined;
}
