// Makes what a model asks for into a request, on the operator's present terms.
import {isAbsolute} from 'node:path';
import type {Bridge} from '../bridge/api.js';
import {realFolders, standingGrants} from '../config/standing-grants.js';
import type {Provider} from '../contract.js';
import {continued, type Earlier, earlierCall} from '../remote/conversation.js';
import {isInside} from '../request/folder.js';
import type {CallRequest} from '../request/request.js';
import {invalid} from '../settlement/errors.js';
import type {Outcome} from '../settlement/outcome.js';
import {picturesWithin} from './inputs.js';
import {type Steps, WAIT_TOOL} from './outcome-reply.js';
import {type Admitted, folderOf, type OwnCalls, type Rights} from './own-calls.js';
import type {Patches} from './patches.js';
import {copyOf, reviewPrompt} from './reviewed-work.js';

export const CONTINUE_TOOL = {
  name: 'subagent_continue',
  description:
    'Sends a follow-up to the agent of an earlier call, such as a question or findings to fix, and returns its answer under a new id. The agent remembers the conversation, and works in the same folder or copy with the same permissions.',
  properties: {
    id: WAIT_TOOL.properties.id,
    prompt: {type: 'string', description: 'What the agent is to do now.'},
  },
} as const;

/** The host's defaults and the model's choices. The host has held `cwd`, the level and the deadline to its rights. */
export type Chosen = CallRequest & {cwd: string; workOf?: string};

type Host = {bridge: Bridge; own: OwnCalls; patches: Patches; rights: Rights; providers: readonly Provider[]};

/** Each `folders` holds the real ones that the model is allowed. */
export class Requests {
  readonly hasJournal: boolean;
  readonly #host: Host;

  constructor(host: Host, hasJournal = true) {
    this.#host = host;
    this.hasJournal = hasJournal;
  }

  /** The first call of a conversation. */
  async first(chosen: Chosen, folders: readonly string[]): Promise<Admitted> {
    if (chosen.resume !== undefined && this.hasJournal) await this.#refuseSessionOfCopy(chosen.resume);
    return this.#admit({...chosen, images: picturesWithin(folders, chosen.cwd, chosen.images)}, folders);
  }

  /** A further call. It takes the model's choices from the earlier one, and all else from the operator as a first call does. */
  async next(id: string, given: Omit<CallRequest, 'provider'>, folders: readonly string[]): Promise<Admitted> {
    const earlier = await this.earlier(id, folders);
    const {spec} = earlier;
    const [{provider, permissions, model, effort, worktree}, provenance] = continued(earlier, {prompt: given.prompt});
    const most = this.#host.rights.timeoutMs;
    const timeoutMs = Math.min(given.timeoutMs ?? spec.timeoutMs ?? most, most);
    const choices = {provider, cwd: folderOf(spec), permissions, model, effort, worktree, workOf: spec.workOf?.id};
    const admitted = await this.#admit({...given, ...choices, timeoutMs}, folders);
    // The folder's settings may be the agent's own work by now. Only trust that was there before is checked for that.
    const trust = admitted.request.trust && spec.setup.trust;
    return {request: {...admitted.request, trust}, provenance: {...admitted.provenance, ...provenance}};
  }

  /** Throws unless the model could have made every call of the conversation. */
  async earlier(id: string, folders: readonly string[]): Promise<Earlier> {
    const {bridge, own} = this.#host;
    const calls = bridge.internal.stored();
    await own.visible(id, folders);
    await bridge.get(id);
    for (const member of await calls.store.conversation((await calls.entry(id)).conversation)) {
      const spec = await calls.store.spec(member.id);
      if (!spec || !own.couldHaveMade(spec, folders))
        throw invalid(
          `The call ${member.id} was not started here, or had more rights than calls have now. Start a new call, or ask the user to run "subagent-bridge continue ${id}".`,
        );
    }
    return earlierCall(id, calls);
  }

  /** The call whose copy this folder is in, if it is outside the allowed ones. */
  async callWithCopyAt(cwd: string | undefined, folders: readonly string[]): Promise<string | undefined> {
    const [folder] = cwd !== undefined && isAbsolute(cwd) ? realFolders([cwd]) : [];
    if (folder === undefined || folders.some(each => isInside(each, folder))) return undefined;
    const copies = await this.#host.bridge.internal.stored().settledWorkspaces.held();
    return copies.find(({path, isCopy}) => isCopy && isInside(path, folder))?.id;
  }

  stepsAfter({provider}: Outcome): Steps {
    const {providers, rights} = this.#host;
    const resumes = providers.some(({name, supports}) => name === provider && supports.includes('resume'));
    return {mayContinue: this.hasJournal && resumes, mayApply: rights.permissions !== 'read-only'};
  }

  async #admit({workOf, ...chosen}: Chosen, folders: readonly string[]): Promise<Admitted> {
    const {rights, providers} = this.#host;
    const agents = providers.filter(({name}) => name === chosen.provider);
    const grants = standingGrants(rights.grants ?? {}, rights.trusted ?? [], agents, chosen.cwd);
    if (workOf !== undefined)
      return this.#review(workOf, {...chosen, network: grants.network, addDirs: grants.addDirs}, folders);
    const {approvals, approvalMs, check, checkPermissions} = rights;
    const mayWrite = (chosen.permissions ?? 'read-only') !== 'read-only' || rights.grants?.allow || approvals === 'ask';
    const asking = agents.every(({supports}) => supports.includes('ask')) && {approvals, approvalMs};
    return {
      request: {...chosen, ...grants, ...asking, check: mayWrite ? check : undefined, checkPermissions},
      provenance: {},
    };
  }

  /** A reviewer gets no `allow`, approvals or trust, since with any of them it could change what it reviews. */
  async #review(id: string, chosen: CallRequest, folders: readonly string[]): Promise<Admitted> {
    const {bridge, own, patches} = this.#host;
    const spec = await own.visible(id, folders);
    const folder = folderOf(spec);
    const {patch, warnings} = await patches.whole(id, folders);
    const cwd = spec.worktree ? await copyOf(await patches.writersWith(id), folder, bridge.internal.stored()) : folder;
    const prompt = reviewPrompt(chosen.prompt, patch, warnings);
    const request: CallRequest = {...chosen, prompt, cwd, permissions: 'read-only', worktree: undefined};
    return {request, provenance: {workOf: {id, folder}}};
  }

  /** Such a session would go on among files that are not the ones it remembers. */
  async #refuseSessionOfCopy(session: string): Promise<void> {
    const {store} = this.#host.bridge.internal.stored();
    // Agents read a UUID in either case.
    const last = (await store.lastInSession(session)) ?? (await store.lastInSession(session.toLowerCase()));
    const spec = last && (await store.spec(last.id));
    if (last && (spec?.worktree || spec?.workOf))
      throw invalid(
        `That session works in a copy, which \`resume\` would leave. Call subagent_continue with the id ${last.id} instead.`,
      );
  }
}
