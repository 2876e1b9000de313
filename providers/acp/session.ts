import {
  asObject,
  asObjects,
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
import {failureOf, Unsupported} from './failures.js';
import {Meter} from './meter.js';
import {type Change, modeFor, modelChange} from './settings.js';
import {CANCELLED, promptText, Turn} from './turn.js';

const PROTOCOL_VERSION = 1;

/** One session and one turn of an ACP agent. */
export class AcpSession implements Session {
  readonly #channel: Channel;
  readonly #setup: Setup;
  readonly #rpc: JsonRpc;
  /** The reply to `initialize`. */
  #agent: Frame = {};
  #sessionId = '';
  #mode: string | undefined;
  /** There is none before our prompt, so the history that `session/load` replays goes nowhere. */
  #turn: Turn | undefined;

  constructor(channel: Channel, setup: Setup) {
    this.#channel = channel;
    this.#setup = setup;
    this.#rpc = jsonRpc(channel.send, {
      notification: (method, {sessionId, update}) => {
        if (method !== 'session/update') return;
        if (sessionId === this.#sessionId) this.#turn?.update(asObject(update));
        else this.#turn?.overhear(asObject(update));
      },
      request: (method, params) =>
        method === 'session/request_permission' ? (this.#turn?.permit(params) ?? CANCELLED) : undefined,
    });
  }

  receive(frame: Frame): Promise<void> | undefined {
    return this.#rpc.receive(frame);
  }

  async handshake(): Promise<void> {
    await this.#explaining(this.#initialize());
    const opened = await this.#explaining(this.#open(), this.#setup.resume);
    await this.#explaining(this.#configure(opened));
  }

  /** ACP has no ping, but an agent must refuse a method that it does not know. */
  ping(): Promise<unknown> {
    return this.#rpc.request('_subagent-bridge/ping', {}).catch(() => undefined);
  }

  async start(prompt: string): Promise<void> {
    const meter = new Meter(this.#channel, asString(asObject(this.#agent.agentInfo).name), this.#setup);
    this.#turn = new Turn(this.#channel, this.#setup, this.#mode, meter);
    // ACP acknowledges no prompt, and the first update may wait for a slow model. The open session is the acceptance.
    this.#channel.report({type: 'started'});
    let text: string | undefined = promptText(prompt, this.#setup);
    while (text !== undefined) {
      const reply = this.#request('session/prompt', {prompt: [{type: 'text', text}]});
      text = this.#turn.conclude(await this.#explaining(reply));
    }
  }

  interrupt(): void {
    if (this.#turn) this.#turn.isCancelled = true;
    this.#rpc.notify('session/cancel', {sessionId: this.#sessionId});
  }

  /** Some agents open a session without a login, so an open session does not prove one. */
  async inspect(): Promise<Inspection> {
    const version = asString(asObject(this.#agent.agentInfo).version);
    return version ? {version} : {};
  }

  async #initialize(): Promise<void> {
    this.#agent = await this.#rpc.request('initialize', {
      protocolVersion: PROTOCOL_VERSION,
      clientInfo: CLIENT_INFO,
      // Without `notices`, agents write their warnings into the answer.
      clientCapabilities: {fs: {readTextFile: false, writeTextFile: false}, terminal: false, session: {notices: {}}},
    });
    const {protocolVersion} = this.#agent;
    if (typeof protocolVersion !== 'number') {
      throw new Error('The program named no ACP version. Does it need an argument, such as --acp?');
    }
    if (protocolVersion !== PROTOCOL_VERSION) {
      throw new Unsupported(
        `The agent speaks ACP version ${protocolVersion}, and the bridge only ${PROTOCOL_VERSION}.`,
      );
    }
  }

  async #open(): Promise<Frame> {
    const {cwd, resume} = this.#setup;
    const method = resume === undefined ? 'session/new' : this.#resumeMethod();
    const opened = await this.#rpc.request(method, {sessionId: resume, cwd, mcpServers: []});
    this.#sessionId = resume ?? asString(opened.sessionId);
    if (!this.#sessionId) throw new Error('The agent opened a session without an id.');
    this.#channel.report({type: 'session', sessionId: this.#sessionId});
    return opened;
  }

  #resumeMethod(): string {
    const {sessionCapabilities, loadSession} = asObject(this.#agent.agentCapabilities);
    // Preferred because it replays no history.
    if (asObject(sessionCapabilities).resume) return 'session/resume';
    if (loadSession === true) return 'session/load';
    throw new Unsupported('This agent cannot resume a session. Leave out `resume` to start a new one.');
  }

  async #configure(opened: Frame): Promise<void> {
    const {model, permissions} = this.#setup;
    const apply = (change?: Change): unknown => change && this.#request(change.method, change.params);
    if (model !== undefined) await apply(modelChange(model, opened));
    const mode = modeFor(permissions, opened);
    await apply(mode?.change);
    this.#mode = mode?.id;
    if (mode || permissions === 'full') return;
    const message = `This agent has no mode for ${permissions}, so that level binds only what it asks permission for.`;
    this.#channel.report({type: 'warning', message});
  }

  #request(method: string, params: Frame): Promise<Frame> {
    return this.#rpc.request(method, {sessionId: this.#sessionId, ...params});
  }

  /** Reports a failed step under its own code, before the call gives it a general one. */
  async #explaining<Result>(step: Promise<Result>, resuming?: string): Promise<Result> {
    try {
      return await step;
    } catch (error) {
      const failure = failureOf(error, asObjects(this.#agent.authMethods), resuming);
      if (failure) this.#channel.report(failure);
      throw error;
    }
  }
}
