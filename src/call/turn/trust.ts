import {join} from 'node:path';
import type {Provider} from '../../contract.js';
import type {StoredCalls} from '../../registry/stored-calls.js';
import {frozen, type Spec} from '../../request/spec.js';
import type {Scope} from '../scope.js';
import {differenceOf, hashesOf, type Marks, marksOf} from './folder-settings.js';

/**
 * `trust` covers the folder's settings as they were when it was given: as the call was accepted, with `prepare` or a copy when
 * the folder was ready, and for one that is taken over from an earlier call as they were then. Otherwise one agent could write
 * a hook in its sandbox, and the next would run it outside.
 */
export class Trust {
  #trusted: Map<Provider, Marks> | undefined;
  /** Why the trust of an earlier call no longer holds. */
  #lapse: string | undefined;

  /** Before the queue, if the folder is ready as it is. */
  async noteEarly(scope: Scope): Promise<void> {
    if (scope.spec.prepare === undefined && !scope.spec.worktree) await this.note(scope);
  }

  /** Notes which settings the folder has, unless that was done. */
  async note(scope: Scope): Promise<void> {
    if (!this.#trusted) await scope.until(this.#look(scope));
  }

  /** Gives the spec without `trust` if the folder's settings have changed since. */
  async withdrawIfChanged(scope: Scope, spec: Spec): Promise<Spec> {
    // Under `full` there is no sandbox to leave.
    if (spec.setup.permissions === 'full') return spec;
    const cause = this.#lapse ?? (await scope.until(this.#changeIn(scope)));
    if (cause === undefined) return spec;
    scope.call.warn(
      `${cause}, so ${spec.provider} went on without the folder's settings. Review it, and run the task again with --trust if it needs them.`,
    );
    return frozen({...spec, setup: {...spec.setup, trust: false}});
  }

  async #look({call, spec: {setup, continuation}, note}: Scope): Promise<void> {
    const {cwd} = setup;
    const calls = call.shared.hosted?.stored;
    const marks = call.task.providers.map(async each => [each, await marksOf(each, cwd)] as const);
    this.#trusted = new Map(await Promise.all(marks));
    const {session} = call.beginning.turn ?? {};
    if (!calls && !session) return;
    const now = await hashesOf(new Map([...this.#trusted.values()].flatMap(each => [...each])), cwd);
    if (session) session.trusted ??= now;
    const isTakenOver = calls && continuation?.keepsTrust;
    const given = isTakenOver
      ? await trustedBy(continuation.after, calls).catch(() => undefined)
      : (session?.trusted ?? now);
    if (given) note({type: 'trusted', hashes: Object.fromEntries(given)});
    // The earlier call may have had further providers.
    const names = call.task.providers.flatMap(({projectFiles = []}) => projectFiles);
    const changed =
      given && differenceOf(new Map([...given].filter(([path]) => names.some(name => path.includes(name)))), now);
    if (!given) this.#lapse = `The journal no longer shows which settings the call ${continuation?.after} trusted`;
    if (changed !== undefined) this.#lapse = `${join(cwd, changed)} has changed since the conversation was given trust`;
  }

  async #changeIn({call, spec: {setup}}: Scope): Promise<string | undefined> {
    const before = this.#trusted?.get(call.provider) ?? new Map();
    const changed = differenceOf(before, await marksOf(call.provider, setup.cwd));
    return changed && `${join(setup.cwd, changed)} has changed since the call was accepted`;
  }
}

async function trustedBy(id: string, calls: StoredCalls): Promise<Marks | undefined> {
  for await (const {facts} of calls.pages(id))
    for (const fact of facts) if (fact.type === 'trusted') return new Map(Object.entries(fact.hashes));
  return undefined;
}
