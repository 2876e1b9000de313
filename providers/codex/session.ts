import {
  type AfterLeaving,
  type AgentOptions,
  asObject,
  asString,
  type Channel,
  CLIENT_INFO,
  type Frame,
  type Inspection,
  type JsonRpc,
  jsonRpc,
  type Session,
  type Setup,
} from '../../src/provider.js';
import {codexAfterLeaving} from '../codex-home.js';
import {ConnectionWatch} from '../connection.js';
import type {Failure} from '../failure.js';
import {Approvals} from './approvals.js';
import {couldNotReadInstructions, resumeFailureOf, sandboxFailureOf} from './failures.js';
import {inspect} from './inspect.js';
import {markInstructions} from './instruction-files.js';
import {findPayer, SharedLogin} from './login.js';
import {ModelRequests} from './model-requests.js';
import {Notices} from './notices.js';
import {refusalOfPaths, threadLimitsFor} from './permissions.js';
import {Prompts} from './prompts.js';
import {NOTIFICATIONS} from './protocol.js';
import {routeOf} from './route.js';
import {trySandbox} from './sandbox-trial.js';
import {archive, findArchived} from './saved-sessions.js';
import {Servers} from './servers.js';
import {openThread, type Thread} from './thread.js';
import {ping, Turns} from './turns.js';
import {listHooks, readsPrompts, warningsOfLostGuards} from './user-hooks.js';
import {isSupported, isUnknownRequest, refusalOf, refusalOfExit, tooOldFor, versionOf} from './version.js';

/** One thread of `codex app-server`. */
export class CodexSession implements Session {
  readonly #channel: Channel;
  #setup: Setup;
  readonly #options: AgentOptions;
  readonly #rpc: JsonRpc;
  readonly #notices: Notices;
  readonly #servers: Servers;
  readonly #approvals: Approvals;
  #version: string | undefined;
  #home = '';
  #hasAppServer = true;
  #profiledThread: Thread | undefined;
  /** From the end of the handshake on. */
  #turns: Turns | undefined;
  #opened: {thread: Thread; requests: ModelRequests; prompts: Prompts} | undefined;
  #instructions: Frame | undefined;
  readonly #filesToArchive = new Set<string>();

  constructor(channel: Channel, setup: Setup, options: AgentOptions) {
    this.#options = options;
    this.#channel = channel;
    this.#setup = setup;
    this.#rpc = jsonRpc(channel.send, {
      notification: (method, params) => this.#notification(method, params),
      request: (method, params) => this.#approvals.answer(method, params, this.#notices.sandboxProblem),
    });
    this.#notices = new Notices(channel, this.#rpc, setup);
    this.#servers = new Servers(channel, setup);
    this.#approvals = new Approvals(channel, this.#rpc, setup, this.#servers);
  }

  /** A verdict that waits for the disk holds back what follows, Codex's exit too. */
  receive(frame: Frame): Promise<unknown> | undefined {
    return this.#rpc.receive(frame) ?? this.#turns?.ending;
  }

  async handshake(): Promise<void> {
    const hello = {clientInfo: CLIENT_INFO, capabilities: {experimentalApi: true}};
    const {userAgent, codexHome} = await this.#rpc.request('initialize', hello);
    this.#version = versionOf(userAgent);
    this.#home = asString(codexHome);
    this.#rpc.notify('initialized');
    const refusal =
      refusalOf(this.#version, this.#setup.permissions) ?? refusalOfPaths(this.#setup) ?? this.#servers.refusal;
    if (refusal) this.#fail(refusal);
    // Codex answers these two while it opens the thread.
    const payer = findPayer(this.#rpc);
    const listed = listHooks(this.#rpc, this.#setup.cwd);
    const knownHooks = listed.catch(() => []);
    void payer.then(paidBy => paidBy && this.#channel.report({type: 'payer', paidBy}));
    const limits = await threadLimitsFor(this.#setup, this.#home, this.#rpc, this.#channel, listed);
    const isOld = isSupported(this.#version) === false;
    const servers = await this.#servers.configure(this.#home);
    if (this.#setup.staysAlive) this.#instructions = await markInstructions(this.#channel, this.#setup.cwd, this.#home);
    const isArchived = await this.#isArchived();
    const open = (level: Frame): Promise<Thread> =>
      openThread(
        this.#rpc,
        this.#setup,
        {...level, config: {...asObject(level.config), ...servers}},
        {isOld, isArchived},
      );
    const thread = await open(limits.thread)
      .catch(async error => {
        const isForSandbox = limits.withoutSandbox && couldNotReadInstructions(error);
        if (!isForSandbox || (await trySandbox(this.#rpc, 'read-only'))?.works !== false) throw error;
        return open(asObject(limits.withoutSandbox));
      })
      .catch(error => this.#explain(error, isOld));
    if (limits.thread.permissions) this.#profiledThread = thread;
    const route = routeOf(this.#options, {codexHome: this.#home, modelProvider: thread.modelProvider, payer});
    const requests = new ModelRequests(
      this.#channel,
      new ConnectionWatch(this.#channel, route),
      new SharedLogin(this.#channel, this.#home),
    );
    const prompts = new Prompts(
      this.#rpc,
      thread.id,
      knownHooks.then(hooks => hooks.some(hook => readsPrompts(hook, this.#setup))),
    );
    this.#opened = {thread, requests, prompts};
    this.#turns = new Turns(this.#channel, this.#rpc, this.#setup, thread, requests, prompts);
    this.#approvals.opened(thread, this.#turns.work.tools, limits.hookFiles);
    this.#channel.report({type: 'session', sessionId: thread.id});
    for (const message of warningsOfLostGuards(await knownHooks, this.#setup))
      this.#channel.report({type: 'warning', message});
    await this.#servers.haveStarted();
  }

  ping(): Promise<unknown> {
    return ping(this.#rpc);
  }

  async nextTurn(setup: Setup): Promise<void> {
    const [last, opened] = [this.#turns?.work, this.#opened];
    // What a turn has set stays in force, and only a new start finds the user's own setting again.
    const isUnset = (['model', 'effort'] as const).some(field => this.#setup[field] && !setup[field]);
    if (!last || !opened || isUnset) throw new Error('Codex cannot go back to its own model or effort.');
    const [instructions] = await Promise.all([markInstructions(this.#channel, setup.cwd, this.#home), ping(this.#rpc)]);
    if (instructions?.mark !== this.#instructions?.mark) throw new Error("The project's instructions have changed.");
    // Through `lookUp`, since a replay has no earlier turn.
    const earlierTotals = (await this.#channel.lookUp?.(async () => last.tokens.totals, 'totals')) ?? {};
    for (const file of last.filesToArchive) this.#filesToArchive.add(file);
    const thread = {...opened.thread, isResumed: true, repeatsOldUsage: false, earlierTotals};
    this.#setup = setup;
    this.#turns = new Turns(this.#channel, this.#rpc, setup, thread, opened.requests, opened.prompts);
    this.#approvals.opened(thread, this.#turns.work.tools);
  }

  async start(prompt: string): Promise<void> {
    await this.#turns?.start(prompt);
  }

  async steer(text: string, isChallenge = false): Promise<void> {
    await (isChallenge ? this.#turns?.challenge(text) : this.#turns?.steer(text));
  }

  async interrupt(): Promise<void> {
    await this.#turns?.interrupt();
  }

  async probe(): Promise<void> {
    await this.#turns?.probe();
  }

  /** Codex saves the name of a thread's profile, and the user could not resume one whose profile was this call's alone. */
  async leave(): Promise<void> {
    const thread = this.#profiledThread;
    if (thread === undefined || !this.#setup.writablePaths) return;
    const reset = this.#rpc
      .request('thread/settings/update', {threadId: thread.id, permissions: ':read-only'})
      .catch(() => {});
    // Codex may drop a request when its input ends. That is worth a wait for a thread that the user will go on with.
    if (!thread.belongsInArchive) await reset;
  }

  afterLeaving(): Promise<AfterLeaving | undefined> {
    return codexAfterLeaving(this.#home, this.#setup.cwd);
  }

  tidyUp(): Promise<void> | undefined {
    const files = [...new Set([...this.#filesToArchive, ...(this.#turns?.work.filesToArchive ?? [])])];
    return this.#home && files.length > 0 ? archive(files, this.#home) : undefined;
  }

  explainExit(stderr: string): void {
    const refusal = this.#version === undefined ? refusalOfExit(stderr) : undefined;
    if (!refusal) return;
    this.#hasAppServer = false;
    this.#channel.report(refusal);
  }

  async inspect(): Promise<Inspection> {
    return this.#hasAppServer ? inspect(this.#rpc, this.#version, this.#setup, this.#home) : {isSupported: false};
  }

  async #isArchived(): Promise<boolean> {
    const {resume} = this.#setup;
    if (resume === undefined || this.#home === '') return false;
    const read = async (): Promise<Frame> => ({file: await findArchived(resume, this.#home)});
    return (await this.#channel.lookUp?.(read, 'archived'))?.file !== undefined;
  }

  #notification(method: string, params: Frame): void {
    const meaning = NOTIFICATIONS.get(method) ?? 'progress';
    if (meaning === 'notice') this.#notices.take(method, params);
    if (meaning === 'server') this.#servers.changed(params);
    if (meaning === 'limits') this.#turns?.limitsChanged(asObject(params.rateLimits));
    if (meaning === 'turn' || meaning === 'progress') this.#turns?.take(method, params);
  }

  /** Gives a refusal to open the thread its true cause, where that is known. */
  #explain(error: unknown, isOld: boolean): never {
    const {resume} = this.#setup;
    if (isOld && isUnknownRequest(error)) this.#fail(tooOldFor(this.#version, 'this call'));
    const failure =
      sandboxFailureOf(error, this.#notices.sandboxProblem) ??
      (resume === undefined ? undefined : resumeFailureOf(error, resume));
    if (failure) this.#fail(failure);
    throw error;
  }

  #fail(failure: Failure): never {
    this.#channel.report(failure);
    throw new Error(failure.message);
  }
}
