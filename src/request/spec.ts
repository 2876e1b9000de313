import {createHash} from 'node:crypto';
import type {AskedSetup} from '../contract.js';
import type {Allowance} from '../outcome/spending.js';
import type {WatchdogLimits} from '../outcome/watchdog/watchdog.js';
import {withoutTags} from '../wire/data.js';
import {isObject} from '../wire/shape.js';
import type {KeysWith} from './options.js';
import type {CallRequest} from './request.js';

type Own = Omit<CallRequest, KeysWith<{goesTo: string}> | 'watchdog' | 'fallback' | 'check'> & {check?: string};

/** A provider of `fallback`, with what the config file gives it where the request says nothing. */
export type Successor = {provider: string; protocol: string} & Allowance & Pick<AskedSetup, 'model' | 'effort'>;

/**
 * A request that has been checked, with its defaults: frozen JSON, and the same in the call, the journal, a worker and
 * a recording. Callbacks and the provider's environment travel beside it.
 */
export type Spec = Readonly<
  Own &
    Required<Pick<Own, 'id' | (KeysWith<{default: unknown}> & keyof Own)>> & {
      /** `codex`, `claude-code`, `acp`, or the name of a third party's provider. */
      protocol: string;
      setup: AskedSetup;
      fallback?: Successor[];
      /** The first agent's, from the config file. It does not bind those that take over. */
      ownBudget?: Allowance;
      watchdog: WatchdogLimits;
      /** The `$schema` of the request's JSON Schema, which the agent is not shown. */
      schemaDraft?: string;
      /** The call that it continues, and the `seq` of its conversation's first call. */
      continuation?: {after: string; conversation: number; keepsTrust?: boolean};
      /** Whether it had `onApproval`. */
      hasCallback?: boolean;
      /** Whether it must not start without its record in the journal. */
      needsRecord: boolean;
      /** What was found amiss in the request, short of a refusal. */
      warnings: string[];
    }
>;

/** The first release stored only these fields, and the time limits only in the journal. */
export type StoredSpec = Pick<Spec, 'provider' | 'protocol' | 'prompt' | 'setup'> & Partial<Spec>;

export function frozen<Value>(value: Value): Value {
  if (value instanceof Object) for (const part of Object.values(Object.freeze(value))) frozen(part);
  return value;
}

/** In the caller's own folder. */
export function mayWrite({prepare, check, worktree, setup}: Spec): boolean {
  return !worktree && ((prepare ?? check) !== undefined || agentMayWrite(setup));
}

export function isCheckConfined({checkPermissions, setup}: Pick<Spec, 'checkPermissions' | 'setup'>): boolean {
  return (checkPermissions ?? setup.permissions) !== 'full';
}

export function agentMayWrite({permissions, allow}: Pick<CallRequest, 'permissions' | 'allow'>): boolean {
  return permissions !== 'read-only' || allow !== undefined;
}

/** Equal for two requests that ask for the same work. Limits, retries, fallbacks and the label are not part of that. */
export function fingerprintOf({provider, prompt, setup, worktree, base, check, continuation}: Spec): string {
  const {cwd, model, permissions, resume, schema, instructions, ...later} = setup;
  // Without the tags, so that the ids which were stored before there were any still match.
  const work: unknown[] = [provider, withoutTags(prompt), cwd, model, permissions, resume, schema, instructions];
  // Only where it is used, so that the ids which the first release stored still match.
  if (Object.keys(later).length > 0) work.push(later);
  if (worktree || check !== undefined) work.push({worktree, base, check});
  if (continuation) work.push({conversation: continuation.conversation});
  const sortKeys = (_key: string, value: unknown): unknown =>
    isObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
  return createHash('sha256').update(JSON.stringify(work, sortKeys)).digest('hex');
}
