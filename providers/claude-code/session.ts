import {
  type AfterLeaving,
  asObject,
  type Channel,
  type Frame,
  type Inspection,
  type Session,
  type Setup,
} from '../../src/provider.js';
import {ConnectionWatch} from '../connection.js';
import type {Variables} from '../home.js';
import {type AdaptedSchema, asToolInput} from '../schema/index.js';
import {isAtLeast} from '../versions.js';
import {joined} from './answer.js';
import {Approvals} from './approvals.js';
import {Control} from './control.js';
import {servesAsStarted} from './flags.js';
import type {Greeting} from './frames.js';
import {Level} from './level.js';
import {payerOf, reportPayer} from './payer.js';
import {noteMissingFolders} from './placeholders.js';
import {routeOf} from './route.js';
import {NO_SANDBOX} from './sandbox-state.js';
import {SandboxTrial} from './sandbox-trial.js';
import {startServers} from './servers.js';
import {Turn} from './turn.js';
import {SUPPORTED, tooOldFor, versionOf} from './version.js';

/** The flags that Claude Code has gained over time. One that it does not know among the user's `args` is not ours to explain. */
const UNKNOWN_FLAG =
  /unknown option '(--(?:include-|managed-settings|setting-sources|strict-mcp-config|input-format|effort|max-budget)[\w-]*)/;

/** Not `mcp_status`, whose reply holds the servers' secrets and would be recorded. */
const PING = 'get_binary_version';

/** One `claude` process, and the turn that it has. */
export class ClaudeSession implements Session {
  readonly #channel: Channel;
  readonly #setup: Setup;
  readonly #control: Control;
  readonly #schema: AdaptedSchema | undefined;
  readonly #connection: ConnectionWatch;
  #approvals: Approvals;
  #turn: Turn;
  #images: Setup['images'];
  /** There is none under `full`. */
  readonly #level: Level | undefined;
  readonly tidyUp: Session['tidyUp'];
  #trial: SandboxTrial | undefined;
  #greeting: Greeting = {};
  #isStandby = false;
  #ending: Promise<unknown> | undefined;

  constructor(channel: Channel, setup: Setup, env: Variables) {
    this.#channel = channel;
    this.#setup = setup;
    this.#control = new Control(channel, (request, withdrawn) => this.#answer(request, withdrawn));
    this.#schema = setup.schema && asToolInput(setup.schema);
    if (setup.permissions !== 'full') this.#level = new Level(channel, setup, this.#control, env);
    this.tidyUp = this.#level && noteMissingFolders(setup);
    this.#approvals = new Approvals(channel, setup, this.#level);
    this.#images = setup.images;
    this.#connection = new ConnectionWatch(
      channel,
      routeOf(() => this.#greeting, env, setup),
    );
    this.#turn = new Turn(channel, setup, this.#schema, this.#approvals, this.#connection);
  }

  receive(frame: Frame): void {
    if (frame.type === 'control_response') this.#control.replied(frame);
    else if (frame.type === 'control_request') this.#control.asked(frame);
    else if (frame.type === 'control_cancel_request') this.#control.withdrawn(frame);
    else if (this.#trial) this.#trial.receive(frame);
    else {
      if (frame.subtype === 'init') reportPayer(this.#channel, this.#greeting, frame);
      this.#turn.receive(frame);
    }
  }

  async handshake(): Promise<void> {
    const ofProject = this.#level && (await this.#level.prepare());
    const instructions = ofProject ? joined(ofProject, this.#setup.instructions ?? '') : this.#setup.instructions;
    const {systemPrompt} = this.#setup;
    this.#greeting = await this.#control.request('initialize', {
      hooks: this.#level?.hooks,
      jsonSchema: this.#schema?.schema,
      systemPrompt: systemPrompt === undefined ? undefined : [systemPrompt],
      appendSystemPrompt: instructions,
      appendSubagentSystemPrompt: ofProject,
      // A resumed session would keep the instructions of its first call.
      ...((instructions ?? systemPrompt) !== undefined && {systemPromptSnapshot: false}),
    });
    await this.#level?.establish(this.#greeting);
    await startServers(this.#control, this.#channel, this.#setup);
  }

  /** A refusal is an answer too. */
  ping(): Promise<unknown> {
    this.#isStandby = true;
    return this.#control.attempt(PING);
  }

  async nextTurn(setup: Setup): Promise<void> {
    if (!servesAsStarted(this.#setup, setup)) throw new Error('Claude Code takes that option only at its start.');
    const [hasChanged] = await Promise.all([this.#level?.hasChanged(), this.#control.attempt(PING)]);
    if (hasChanged) throw new Error("The project's settings or instructions have changed.");
    this.#images = setup.images;
    this.#approvals = new Approvals(this.#channel, setup, this.#level);
    this.#turn = new Turn(this.#channel, setup, this.#schema, this.#approvals, this.#connection);
  }

  async start(prompt: string): Promise<void> {
    const level = this.#level;
    const changedInstructions = level && this.#isStandby ? await level.refresh() : undefined;
    if (level && !level.isInForce) return;
    level?.warnOfWhatIsLeftOut();
    this.#turn.prompts.takesTextAsItIs = this.#greeting.claude_code_version !== undefined;
    this.#turn.hasSandbox = () => level?.hasSandbox ?? this.#greeting.sandbox_enabled === true;
    this.#turn.prompts.send(joined(changedInstructions ?? '', prompt), {}, this.#images);
  }

  steer(text: string, isChallenge = false): void {
    if (isChallenge) this.#turn.challenge(text);
    else this.#turn.prompts.send(text);
  }

  interrupt(): Promise<Frame> {
    this.#turn.interrupted();
    return this.#control.request('interrupt', {cancel_queued: true});
  }

  /** The end of stdin alone leaves its tools running. */
  leave(): void {
    this.#ending = this.#control.attempt('end_session');
  }

  /** Once it has agreed to end, only the user's SessionEnd hooks keep it, which it gives 1.5 s. */
  async afterLeaving(): Promise<AfterLeaving | undefined> {
    const {permissions, trust} = this.#setup;
    return (permissions === 'full' || trust) && (await this.#ending) ? 'works' : undefined;
  }

  explainExit(stderr: string): void {
    const flag = UNKNOWN_FLAG.exec(stderr)?.[1];
    if (flag) this.#channel.report(tooOldFor(`the bridge (it lacks ${flag})`, undefined));
  }

  async inspect(): Promise<Inspection> {
    const version = await versionOf(this.#control, this.#greeting);
    const isSupported = isAtLeast(version, SUPPORTED);
    const sandbox = isSupported ? await this.#trySandbox() : undefined;
    const {apiProvider, email, subscriptionType, tokenSource, apiKeySource} = asObject(this.#greeting.account);
    const loggedIn = [email, subscriptionType, tokenSource, apiKeySource].some(source => source && source !== 'none');
    // It does not look at a cloud's credentials before the first request.
    const login = (loggedIn || apiProvider === 'firstParty') && {loggedIn};
    const paidBy = payerOf(this.#greeting);
    const leftOut = await this.#level?.inspect();
    return {
      ...(version && {version, isSupported}),
      ...login,
      ...(paidBy && {paidBy}),
      ...(leftOut && {leftOut}),
      ...(sandbox && {sandbox}),
    };
  }

  async #trySandbox(): Promise<Inspection['sandbox']> {
    const state = this.#level?.sandbox ?? 'unknown';
    if (state === 'unknown') return undefined;
    if (state === 'absent') return {works: false, problem: NO_SANDBOX};
    this.#trial = new SandboxTrial(this.#channel, this.#control);
    return this.#trial.run();
  }

  #answer(request: Frame, withdrawn: AbortSignal): Frame | Promise<Frame> | undefined {
    if (request.subtype === 'hook_callback') {
      return this.#level?.beforeTool(asObject(request.input), (...use) => this.#approvals.settle(...use, withdrawn));
    }
    if (request.subtype === 'can_use_tool') return this.#approvals.permit(request, withdrawn);
    return request.subtype === 'elicitation' ? {action: 'decline'} : undefined;
  }
}
