// Makes what a model asks for into a request, on the operator's present terms.

import {isAbsolute} from 'node:path';
import {invalid} from '../../base/errors.js';
import {standingGrants} from '../../config/standing-grants.js';
import type {Bridge, CallRequest, Outcome, ReviewRequest} from '../../index.js';
import {isInside, realFolders} from '../../request/folder.js';
import {merged, nested} from '../../request/option-keys.js';
import {OPTIONS} from '../../request/options.js';
import {isWithin} from '../../request/policy.js';
import {reviewersIn} from '../../request/reviewers.js';
import type {Steps} from './outcome-reply.js';
import {folderOf, type OwnCalls, type Placed, type Starting} from './own-calls.js';
import type {Patches} from './patches.js';
import {copyOf, reviewPrompt} from './reviewed-work.js';
import {policyOf, type Terms} from './terms.js';

/** What a model has chosen. With `continues` it is a follow-up to that call, and with `workOf` a question about that call's work. */
export type ModelTask = CallRequest & {continues?: string; workOf?: string; reviewOf?: ModelReview};

/** What it has chosen for `subagent_review`. */
export type ModelReview = Pick<ReviewRequest, 'base' | 'commit' | 'call' | 'task'> & {providers: string[]};

const USUAL = nested(Object.fromEntries(OPTIONS.map(option => [option.key, option.default])));

type Parts = {bridge: Bridge; terms: Terms; own: OwnCalls; patches: Patches};

/** Each `folders` holds the real ones that the model is allowed. */
export class Requests {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  async start(
    {continues, reviewOf, ...task}: ModelTask,
    folders: readonly string[],
    how: Starting,
  ): ReturnType<OwnCalls['start']> {
    if (reviewOf) return this.#parts.own.start(await this.#reviewAlone(reviewOf, task, folders), how);
    const request = await (continues === undefined ? this.#first(task, folders) : this.#next(continues, task, folders));
    // With every default spelt out, a follow-up inherits no value that the operator has taken back since.
    const whole = merged(USUAL, this.#parts.terms.defaults, request) as CallRequest & Placed;
    return this.#parts.own.start(whole, {...how, continues});
  }

  /** A review goes the way of a task of its first reviewer, since an integration starts and follows only those. */
  asTask(reviewOf: ModelReview, cwd: string | undefined): ModelTask {
    const names = this.#parts.terms.providers.map(({name}) => name);
    const [provider] = reviewOf.providers;
    if (provider === undefined || reviewOf.providers.some(name => !names.includes(name)))
      throw invalid(`\`providers\` must name one or more of: ${names.join(', ')}.`);
    return {provider, prompt: 'Review', ...(cwd !== undefined && {cwd}), reviewOf};
  }

  /** Who has the conversation of this call. Throws unless the model could have made every call of it. */
  async providerOf(id: string, folders: readonly string[]): Promise<string> {
    const {bridge, own} = this.#parts;
    await own.visible(id, folders);
    // This settles a call whose host has died.
    await bridge.get(id);
    for (const member of (await bridge.inspect(id))?.conversation ?? []) {
      if (await own.couldHaveMade(member.id, folders)) continue;
      throw invalid(
        `The call ${member.id} was not started here, or had more rights than calls have now. Start a new call, or ask the user to run "subagent-bridge continue ${id}".`,
      );
    }
    return (await bridge.inherited(id)).provider;
  }

  stepsAfter({provider}: Outcome): Steps {
    const {bridge, terms} = this.#parts;
    const resumes = terms.providers.some(({name, supports}) => name === provider && supports.includes('resume'));
    return {mayContinue: bridge.stateDir !== false && resumes, mayApply: terms.permissions !== 'read-only'};
  }

  async #reviewAlone(
    chosen: ModelReview,
    task: ModelTask,
    folders: readonly string[],
  ): Promise<ReviewRequest & Placed> {
    const {terms, own} = this.#parts;
    const {failOn, reviewPermissions, defaults} = terms;
    const folder = chosen.call === undefined ? task.cwd : folderOf(await own.visible(chosen.call, folders));
    const {cwd, timeoutMs} = policyOf(terms, folders).admit(
      {...task, cwd: folder},
      {timeoutMs: terms.timeoutMs, ...defaults},
    );
    const {maxWaitMs, startupMs, teardownMs, watchdog, retries} = defaults;
    const limits = {timeoutMs, maxWaitMs, startupMs, teardownMs, watchdog, retries};
    return {...chosen, ...limits, cwd, within: folders, label: task.label, failOn, reviewPermissions};
  }

  async #first(task: ModelTask, folders: readonly string[]): Promise<CallRequest & Placed> {
    const workOf = task.workOf ?? (await this.#callWithCopyAt(task.cwd, folders));
    if (workOf !== undefined && (task.permissions ?? 'read-only') !== 'read-only')
      throw invalid(`A reviewer only reads. To have the work changed, call subagent_continue with the id ${workOf}.`);
    if (task.resume !== undefined) await this.#refuseSessionOfCopy(task.resume);
    return this.#admit({...task, workOf, ...(workOf !== undefined && {cwd: undefined})}, folders);
  }

  /** It takes the model's choices from the earlier call, and all else from the operator as a first call does. */
  async #next(id: string, task: ModelTask, folders: readonly string[]): Promise<CallRequest & Placed> {
    const {bridge, own, terms} = this.#parts;
    await this.providerOf(id, folders);
    const [earlier, placed] = await Promise.all([bridge.inherited(id), own.visible(id, folders)]);
    const {permissions, worktree} = earlier;
    const timeoutMs = Math.min(task.timeoutMs ?? earlier.timeoutMs, terms.timeoutMs);
    const choices = {cwd: folderOf(placed), permissions, worktree, timeoutMs, workOf: placed.metadata?.bridge_reviewOf};
    const review = task.review ?? reviewersIn(earlier.review).map(({provider}) => provider);
    const request = await this.#admit({...task, ...choices, review}, folders);
    // The folder's settings may be the agent's own work by now. Trust that is left to be inherited is checked for that.
    return {...request, trust: request.trust && earlier.trust ? undefined : false};
  }

  async #admit({workOf, ...chosen}: ModelTask, folders: readonly string[]): Promise<CallRequest & Placed> {
    const {terms} = this.#parts;
    const {
      approvals = 'deny',
      approvalMs,
      check,
      checkPermissions,
      reviewPermissions,
      failOn,
      rounds,
      defaults,
    } = terms;
    const policy = policyOf(terms, folders);
    // Where nothing else is configured, a call has all of the time that it may have.
    const {cwd, permissions, timeoutMs} = policy.admit(chosen, {timeoutMs: terms.timeoutMs, ...defaults});
    const asked = {...chosen, cwd, permissions, timeoutMs, checkPermissions};
    const agents = terms.providers.filter(({name}) => name === chosen.provider);
    const {allow, trust, ...grants} = standingGrants(terms.grants, terms.trusted, agents, cwd);
    // A reviewer gets no `allow`, approvals or trust, since with any of them it could change what it reviews.
    if (workOf !== undefined)
      return this.#review(
        workOf,
        policy.admit({...asked, ...grants, permissions: 'read-only', review: false}),
        folders,
      );
    const mayWrite = permissions !== 'read-only' || terms.grants.allow || approvals === 'ask';
    const mayAsk = agents.every(({supports}) => supports.includes('ask'));
    // A model can add reviewers, and drop none of the operator's.
    const review = [...((mayWrite && terms.review) || []), ...reviewersIn(chosen.review)];
    const passing = {check: mayWrite ? check : undefined, review, reviewPermissions, failOn, ...(mayWrite && {rounds})};
    return {
      ...policy.admit({...asked, ...grants, allow, trust, ...passing}),
      ...(mayAsk && {approvals, approvalMs}),
    };
  }

  async #review(id: string, asked: CallRequest, folders: readonly string[]): Promise<CallRequest & Placed> {
    const {bridge, own, patches} = this.#parts;
    const reviewed = await own.visible(id, folders);
    const folder = folderOf(reviewed);
    const {patch, warnings} = await patches.whole(id, folders);
    const cwd = reviewed.worktree ? await copyOf(await patches.writersWith(id), folder, bridge) : folder;
    const prompt = reviewPrompt(asked.prompt, patch, warnings);
    return {...asked, prompt, cwd, worktree: undefined, metadata: {bridge_reviewOf: id, bridge_reviewedFolder: folder}};
  }

  /** The call whose copy this folder is in, if it is outside the allowed ones. */
  async #callWithCopyAt(cwd: string | undefined, folders: readonly string[]): Promise<string | undefined> {
    const [folder] = cwd !== undefined && isAbsolute(cwd) ? realFolders([cwd]) : [];
    if (folder === undefined || isWithin(folders, folder)) return undefined;
    return (await this.#parts.bridge.unapplied()).find(({path, isWorktree}) => isWorktree && isInside(path, folder))
      ?.id;
  }

  /** Such a session would go on among files that are not the ones it remembers. */
  async #refuseSessionOfCopy(session: string): Promise<void> {
    const {bridge} = this.#parts;
    // Agents read a UUID in either case.
    const lists = await Promise.all([session, session.toLowerCase()].map(sessionId => bridge.list({sessionId})));
    const last = lists.flat().find(({state}) => state === 'settled');
    const request = last && (await bridge.inspect(last.id))?.request;
    if (last && (request?.worktree || request?.metadata?.bridge_reviewOf))
      throw invalid(
        `That session works in a copy, which \`resume\` would leave. Call subagent_continue with the id ${last.id} instead.`,
      );
  }
}
