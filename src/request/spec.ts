import {createHash} from 'node:crypto';
import type {AskedSetup} from '../contract.js';
import type {Allowance} from '../outcome/spending.js';
import type {WatchdogLimits} from '../outcome/watchdog/watchdog.js';
import {withoutTags} from '../wire/data.js';
import {isObject} from '../wire/shape.js';
import type {KeysWith} from './options.js';
import type {CallRequest, Reviewer, ReviewSubject} from './request.js';

const USUAL_ROUNDS = 3;

type Own = Omit<CallRequest, KeysWith<{goesTo: string}> | 'watchdog' | 'fallback' | 'check' | 'review'> & {
  check?: string;
};

/** A provider of `fallback`, with what the config file gives it where the request says nothing. */
export type Successor = {provider: string; protocol: string} & Allowance & Pick<AskedSetup, 'model' | 'effort'>;

/** A reviewer, in the same way. */
export type ReviewerSpec = Successor & Reviewer;

/** The `id` tells it from an earlier batch of that name. The calls that take its tasks up have it too. */
export type BatchSpec = {id: string; name: string; jobs: number; totalTokens?: number};

export type Continuation = {
  /** The call that it goes on from, and the `seq` of its conversation's first call. */
  after: string;
  conversation: number;
  keepsTrust?: boolean;
  /** It has no prompt of its own, but goes on where the work has stopped, or lands that as it is. */
  takesUp?: 'retry' | 'land';
};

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
      continuation?: Continuation;
      review?: ReviewerSpec[];
      /** The call has no turn, and only reviews this. Without `hasTask`, its prompt just says so. */
      reviewOf?: ReviewSubject & {hasTask?: boolean};
      /** The most calls that work at once, of each of its agents for which the config file says so. */
      jobs?: Record<string, number>;
      batch?: BatchSpec;
      /** Stands for the prompt in lists and in a commit, where that begins as many others do. */
      subject?: string;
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

/** None where each further round is to take one of the `retries`, as it did before there were rounds. */
export function roundsOf({rounds, retries, review, land, reviewOf}: Spec): number | undefined {
  return rounds ?? ((review && !reviewOf) || land ? Math.max(retries + 1, USUAL_ROUNDS) : undefined);
}

/** Equal for two reviewers of whom one may answer for the other. */
export function keyOf({provider, model, effort, instructions}: Reviewer): string {
  const fields = JSON.stringify([provider, model, effort, instructions]);
  return createHash('sha256').update(fields).digest('hex').slice(0, 16);
}

/** Every agent that the call may start, in the order of a task's `providers` and then its `reviewers`. */
export function agentsIn(spec: Spec): Successor[] {
  return [spec, ...(spec.fallback ?? []), ...(spec.review ?? [])];
}

/** The session in which a call is to work. That of a fork is a new one. */
export function sessionAskedBy({setup}: StoredSpec): string | undefined {
  return setup.fork ? undefined : setup.resume;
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
export function fingerprintOf(spec: Spec): string {
  const {provider, prompt, setup, worktree, base, check, continuation, review, failOn, onto, reviewOf} = spec;
  const {cwd, model, permissions, resume, schema, instructions, ...later} = setup;
  // Without the tags, so that the ids which were stored before there were any still match.
  const work: unknown[] = [provider, withoutTags(prompt), cwd, model, permissions, resume, schema, instructions];
  // Only where it is used, so that the ids which the first release stored still match.
  if (Object.keys(later).length > 0) work.push(later);
  if (worktree || check !== undefined) work.push({worktree, base, check});
  if (continuation) work.push({conversation: continuation.conversation, takesUp: continuation.takesUp});
  if (review || onto) work.push({review: review?.map(keyOf), failOn, onto, reviewOf});
  const sortKeys = (_key: string, value: unknown): unknown =>
    isObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
  return createHash('sha256').update(JSON.stringify(work, sortKeys)).digest('hex');
}
