import {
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
import {type Failure, resumeFailureOf, sandboxFailureOf} from './failures.js';
import {inspect} from './inspect.js';
import {Notices, unanswered} from './notices.js';
import {ceilingFor} from './permissions.js';
import {NOTIFICATIONS} from './protocol.js';
import {REQUESTS} from './requests.js';
import {openThread} from './thread.js';
import {ping, Turns} from './turns.js';
import {isSupported, isUnknownRequest, refusalOf, refusalOfExit, tooOldFor, versionOf} from './version.js';

/** One thread of `codex app-server`. */
export class CodexSession implements Session {
  readonly #channel: Channel;
  readonly #setup: Setup;
  readonly #rpc: JsonRpc;
  readonly #notices: Notices;
  #version: string | undefined;
  #hasAppServer = true;
  /** From the end of the handshake on. */
  #turns: Turns | undefined;

  constructor(channel: Channel, setup: Setup) {
    this.#channel = channel;
    this.#setup = setup;
    this.#rpc = jsonRpc(channel.send, {
      notification: (method, params) => this.#notification(method, params),
      request: (method, params) => this.#request(method, params),
    });
    this.#notices = new Notices(channel, this.#rpc);
  }

  /** A verdict that waits for the disk holds back what follows, Codex's exit too. */
  receive(frame: Frame): Promise<unknown> | undefined {
    return this.#rpc.receive(frame) ?? this.#turns?.ending;
  }

  async handshake(): Promise<void> {
    const hello = {clientInfo: CLIENT_INFO, capabilities: {experimentalApi: true}};
    const {userAgent, codexHome} = await this.#rpc.request('initialize', hello);
    this.#version = versionOf(userAgent);
    this.#rpc.notify('initialized');
    const refusal = refusalOf(this.#version, this.#setup.permissions);
    if (refusal) this.#fail(refusal);
    const ceiling = await ceilingFor(this.#setup, asString(codexHome), this.#rpc, this.#channel);
    const isOld = isSupported(this.#version) === false;
    const thread = await openThread(this.#rpc, this.#setup, ceiling, isOld).catch(error => this.#explain(error, isOld));
    this.#turns = new Turns(this.#channel, this.#rpc, this.#setup, thread);
    this.#channel.report({type: 'session', sessionId: thread.id});
  }

  ping(): Promise<unknown> {
    return ping(this.#rpc);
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

  explainExit(stderr: string): void {
    const refusal = this.#version === undefined ? refusalOfExit(stderr) : undefined;
    if (!refusal) return;
    this.#hasAppServer = false;
    this.#channel.report(refusal);
  }

  async inspect(): Promise<Inspection> {
    return this.#hasAppServer ? inspect(this.#rpc, this.#version, this.#setup.permissions) : {isSupported: false};
  }

  #notification(method: string, params: Frame): void {
    const meaning = NOTIFICATIONS.get(method) ?? 'progress';
    if (meaning === 'notice') this.#notices.take(method, params);
    if (meaning === 'limits') this.#turns?.limitsChanged(asObject(params.rateLimits));
    if (meaning === 'turn' || meaning === 'progress') this.#turns?.take(method, params);
  }

  #request(method: string, params: Frame): Frame | Promise<Frame> | undefined {
    const [threadId, itemId] = [asString(params.threadId), asString(params.itemId)];
    const tools = this.#turns?.work.tools;
    return REQUESTS.get(method)?.(params, {
      title: tools?.titleOf(threadId, itemId),
      leaveUnanswered: (asker, question) => this.#channel.report(unanswered(asker, question)),
      approve: async request => {
        // A patch is applied in the sandbox too, and Codex asks to go round one that failed.
        const {sandboxProblem} = this.#notices;
        const isRetry = asString(params.reason).includes('retry without sandbox');
        if (sandboxProblem && isRetry) tools?.sandbox?.couldNotStart(sandboxProblem);
        const isAllowed = await this.#channel.approve({...request, input: params});
        if (isAllowed && request.kind !== 'other') tools?.allowed(threadId, itemId);
        return isAllowed;
      },
    });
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
