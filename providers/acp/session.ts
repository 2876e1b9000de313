import {
  type AfterLeaving,
  AgentRefusal,
  asObject,
  asString,
  type Channel,
  type Frame,
  type Inspection,
  type JsonRpc,
  jsonRpc,
  type Session,
  type Setup,
} from '../../src/provider.js';
import {ConnectionWatch} from '../connection.js';
import {variablesOf} from '../home.js';
import {entryOf} from '../tables.js';
import type {Dialect} from './agents/dialect.js';
import {dialectOf} from './agents/index.js';
import {AUTH_REQUIRED, failureOf} from './failures.js';
import {checkVersion, explainRefusal, type Greeting, INITIALIZE, infoOf, offers, PROTOCOL_VERSION} from './greeting.js';
import {awaitTools, checkOffered, checkPictures, picturesOf} from './inputs.js';
import {type Environment, KeyLogin} from './login.js';
import {NOTHING_USED, type Totals} from './meter.js';
import {Mode} from './mode.js';
import {Notices} from './notices.js';
import {openSession} from './open-session.js';
import {Payer} from './payer.js';
import {CANCELLED} from './permissions.js';
import {promptText, textBlocksOf} from './prompt.js';
import {type AgentMethod, CALLS, isWork} from './protocol.js';
import {Questions} from './questions.js';
import {type Change, effortChange, modelChange, modelSetting, modeSetting, type Opened} from './settings.js';
import {Turn} from './turn.js';

/** One session of an ACP agent, and the turn that it has. */
export class AcpSession implements Session {
  readonly #channel: Channel;
  #setup: Setup;
  readonly #environment: Environment;
  readonly #login: KeyLogin;
  readonly #rpc: JsonRpc;
  #notices: Notices;
  readonly #questions = new Questions();
  readonly #payer: Payer;
  #greeting: Greeting = {};
  #sessionId = '';
  #mode: Mode | undefined;
  /** There is none before our prompt, so the history that `session/load` replays goes nowhere. */
  #turn: Turn | undefined;
  /** The session's figures before this turn, where those are known. */
  #earlier: Totals;
  #isResting = false;

  constructor(channel: Channel, setup: Setup, environment: Environment) {
    this.#channel = channel;
    this.#setup = setup;
    this.#environment = environment;
    this.#earlier = setup.resume === undefined ? NOTHING_USED : {};
    this.#notices = new Notices(channel);
    this.#payer = new Payer(channel);
    this.#rpc = jsonRpc(channel.send, {
      notification: (method, params) => this.#notified(method, params),
      request: (method, params) => {
        if (this.#isResting) channel.report({type: 'not-at-rest'});
        if (entryOf(CALLS, method) === 'permission') {
          return this.#questions.answer(withdrawn => this.#turn?.permit(params, withdrawn) ?? CANCELLED);
        }
        this.#turn?.hear(method, params);
        return undefined;
      },
    });
    this.#login = new KeyLogin(channel, this.#rpc, environment);
  }

  receive(frame: Frame): Promise<void> | undefined {
    this.#questions.follow(frame);
    return this.#rpc.receive(frame);
  }

  async handshake(): Promise<void> {
    await this.#explaining(this.#initialize());
    const opening = this.#withLogin(() => this.#open());
    const opened = await this.#explaining(opening, this.#setup.resume);
    await this.#explaining(this.#configure(opened));
    if (this.#setup.tools) await this.#explaining(awaitTools(this.#channel, this.#dialect, this.#setup));
  }

  /** ACP has no ping, but an agent must refuse a method that it does not know. */
  ping(): Promise<unknown> {
    return this.#rpc.request('_subagent-bridge/ping', {}).catch(() => undefined);
  }

  rest(): void {
    this.#earlier = this.#turn?.totals ?? {};
    this.#turn = undefined;
    this.#isResting = true;
  }

  async nextTurn(setup: Setup): Promise<void> {
    if (setup.model !== this.#setup.model || setup.effort !== this.#setup.effort || setup.images)
      throw new Error('These are set, or checked, as the session is opened.');
    await this.ping();
    // Through `lookUp`, since a replay has no earlier turn.
    this.#earlier = (await this.#channel.lookUp?.(async () => this.#earlier, 'totals')) ?? {};
    checkOffered(this.#greeting, this.#dialect, setup, this.#earlier.costUsd !== undefined);
    await this.#mode?.restoreLevel();
    this.#setup = setup;
    this.#notices = new Notices(this.#channel);
  }

  async start(prompt: string): Promise<void> {
    const [channel, setup, mode] = [this.#channel, this.#setup, this.#mode];
    if (!mode) throw new Error('The session was not opened before the prompt.');
    const env = variablesOf(this.#environment);
    const route = this.#dialect.route?.({env, cwd: setup.cwd, loginKind: () => this.#payer.kind});
    const turn = new Turn({
      channel,
      setup,
      mode,
      sessionId: this.#sessionId,
      dialect: this.#dialect,
      notices: this.#notices,
      earlier: this.#earlier,
      connection: route && new ConnectionWatch(channel, route),
    });
    this.#turn = turn;
    this.#isResting = false;
    // ACP acknowledges no prompt, and the first update may wait for a slow model. The open session is the acceptance.
    channel.report({type: 'started'});
    try {
      let text: string | undefined = promptText(prompt, setup);
      const pictures = picturesOf(setup);
      while (text !== undefined) {
        const params: Frame = {prompt: [...pictures.splice(0), ...textBlocksOf(text, this.#dialect.mentionSigns)]};
        text = turn.conclude(await this.#withLogin(() => this.#request('session/prompt', params)));
      }
    } catch (error) {
      const failure = failureOf(error, this.#greeting.authMethods);
      if (!failure) throw error;
      await turn.refused(failure);
    }
  }

  interrupt(): void {
    this.#rpc.notify('session/cancel' satisfies AgentMethod, {sessionId: this.#sessionId});
    this.#turn?.cancel();
  }

  probe(): void {
    this.#turn?.probe();
  }

  /** Lets the agent save the session and end what it started. Its input closes next, so no reply is awaited. */
  leave(): void {
    // A recording from a release that did not wait for later work has no probe.
    this.probe();
    if (this.#sessionId && offers(this.#greeting, 'close')) this.#request('session/close', {}).catch(() => undefined);
  }

  async afterLeaving(): Promise<AfterLeaving | undefined> {
    return this.#dialect.afterLeaving?.(variablesOf(this.#environment), this.#setup.cwd);
  }

  /** Some agents open a session without a login, so an open session does not prove one. */
  async inspect(): Promise<Inspection> {
    const {version} = infoOf(this.#greeting);
    const {protocolVersion = PROTOCOL_VERSION} = this.#greeting;
    const {paidBy} = this.#payer;
    return {
      ...(version && {version}),
      ...(paidBy && {paidBy}),
      ...(protocolVersion !== PROTOCOL_VERSION && {isSupported: false}),
    };
  }

  get #dialect(): Dialect {
    return dialectOf(infoOf(this.#greeting).name);
  }

  #notified(method: string, params: Frame): void {
    this.#payer.hear(method, params);
    const update = asObject(params.update);
    if (this.#isResting && isWork(update)) this.#channel.report({type: 'not-at-rest'});
    if (entryOf(CALLS, method) !== 'update') this.#turn?.hear(method, params);
    else if (this.#turn) this.#turn.update(asString(params.sessionId), update);
    else if (update.sessionUpdate === 'notice') this.#notices.take(update);
  }

  async #initialize(): Promise<void> {
    this.#greeting = await this.#rpc.request('initialize' satisfies AgentMethod, INITIALIZE).catch(explainRefusal);
    checkVersion(this.#greeting);
    checkOffered(this.#greeting, this.#dialect, this.#setup, this.#earlier.costUsd !== undefined);
  }

  async #open(): Promise<Opened> {
    const {sessionId, opened} = await openSession(this.#rpc, this.#greeting, this.#dialect, this.#setup);
    this.#sessionId = sessionId;
    this.#channel.report({type: 'session', sessionId});
    return opened;
  }

  async #configure(opened: Opened): Promise<void> {
    const {model, effort, images, cwd} = this.#setup;
    const apply = ({method, params}: Change): Promise<Frame> => this.#request(method, params);
    const change = model === undefined ? undefined : modelChange(model, opened);
    // Each model has its own levels.
    const {configOptions = opened.configOptions} = change ? await apply(change) : {};
    if (effort !== undefined) await apply(effortChange(effort, configOptions));
    this.#mode = new Mode(this.#channel, this.#setup, modeSetting(opened), apply);
    await this.#mode.choose();
    if (!images) return;
    const session = {channel: this.#channel, rpc: this.#rpc, env: variablesOf(this.#environment), cwd};
    await checkPictures(this.#dialect, {...session, model: model ?? modelSetting(opened).current});
  }

  /** Repeats a step that the agent refused for want of a login, if a key in its environment gives one. */
  async #withLogin<Result>(step: () => Promise<Result>): Promise<Result> {
    try {
      return await step();
    } catch (error) {
      const needsLogin = error instanceof AgentRefusal && error.code === AUTH_REQUIRED;
      // A prompt that the agent has begun to work on is not sent twice.
      if (!needsLogin || this.#turn?.isBlank === false || this.#dialect.savesLogin) throw error;
      if (!(await this.#login.attempt(this.#greeting.authMethods))) throw error;
      return step();
    }
  }

  #request(method: Change['method'], params: Frame): Promise<Frame> {
    return this.#rpc.request(method, {sessionId: this.#sessionId, ...params});
  }

  /** Reports a failed step under its own code, before the call gives it a general one. */
  async #explaining<Result>(step: Promise<Result>, resuming?: string): Promise<Result> {
    try {
      return await step;
    } catch (error) {
      const failure = failureOf(error, this.#greeting.authMethods, resuming);
      if (failure) this.#channel.report(failure);
      throw error;
    }
  }
}
