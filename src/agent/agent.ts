import {type Budget, leftOf, shareOf} from '../base/budget.js';
import {type Clock, type Latch, within} from '../base/clock.js';
import {messageOf} from '../base/errors.js';
import type {ApprovalRequest, Grounds, Provider, Setup} from '../contract.js';
import type {Frame, Untimed} from '../outcome/facts.js';
import {Child} from '../process/child.js';
import type {PoliteStep} from '../process/ladder.js';
import type {Invocation} from '../process/platform.js';
import type {System} from '../process/system.js';
import type {Secrets} from '../request/servers.js';
import {FrameReader} from '../wire/frame-reader.js';
import {lineOf, MAX_FRAME_BYTES} from '../wire/lines.js';
import {ProviderSession} from './provider-session.js';
import {revealed} from './reveal.js';
import type {CallTool} from './tools/run.js';
import {ToolServer} from './tools/server.js';
import {CUT_SHORT, WaitForExit} from './wait-for-exit.js';

const EXIT_LAG_MS = 50;
const MAX_NOISE_LINES = 100;
const MAX_NOISE_LENGTH = 1000;

/** What an agent is started from. `confine` puts its program into the bridge's sandbox, which also shows the `paths`. */
export type LaunchPlan = {
  provider: Provider;
  setup: Setup;
  teardownMs: number;
  confine?(program: Invocation, paths: string[]): Invocation;
};

/** Whoever the agent works for. */
export type Owner = {
  note(fact: Untimed): void;
  approve(request: ApprovalRequest, grounds: Grounds, withdrawn?: AbortSignal): Promise<boolean>;
  callTool: CallTool;
  /** What the agent gets, and no record does, by what stands for it in the setup. */
  unrecorded?: {secrets?: Secrets; pictures?: Secrets};
};

/** A launched agent: its process, its wire and its session. It has no turn until it is asked to start one. */
export class Agent {
  readonly session: ProviderSession;
  readonly child: Child;
  readonly #reader: FrameReader;
  readonly #clock: Clock;
  readonly #owner: Owner;
  readonly #tools: ToolServer | undefined;
  #isGone = false;
  #noiseLines = 0;

  static async launch(
    plan: LaunchPlan,
    invocation: Invocation & {token: string},
    system: System,
    owner: Owner,
    stop: Latch<unknown>,
  ): Promise<Agent | undefined> {
    const {setup, teardownMs, confine} = plan;
    let tools: ToolServer | undefined;
    try {
      tools = setup.tools && (await ToolServer.open(setup.tools, owner.callTool, system));
    } catch (error) {
      const message = `No socket could be opened for \`tools\`: ${messageOf(error)}.`;
      owner.note({type: 'spawn-failed', token: invocation.token, message});
      return undefined;
    }
    const launch = {...invocation, ...confine?.(invocation, tools?.paths ?? []), cwd: setup.cwd, teardownMs};
    const child = await Child.spawn(launch, system, owner.note, stop);
    if (!child) tools?.close();
    return child && new Agent(child, tools, plan, system.clock, owner);
  }

  private constructor(
    child: Child,
    tools: ToolServer | undefined,
    {provider, setup}: LaunchPlan,
    clock: Clock,
    owner: Owner,
  ) {
    this.#tools = tools;
    this.#clock = clock;
    this.child = child;
    this.#owner = owner;
    const link = {token: child.range.token, write: (frame: Frame) => this.#write(frame), ...owner};
    this.session = new ProviderSession(provider, setup, {...link, toolsListed: tools?.listed});
    this.#reader = new FrameReader(child.stdout, {
      frame: frame => this.session.receive(frame),
      noise: line => {
        if (this.#noiseLines++ < MAX_NOISE_LINES) owner.note({type: 'noise', line: line.slice(0, MAX_NOISE_LENGTH)});
      },
      overflow: () => this.#breakOff('The agent wrote a line longer than 64 MiB, the limit for one frame.'),
      end: () => void this.#gone('closed-output'),
    });
    // A descendant may hold the output open for ever, so an exit ends it too, once it has been read.
    void child.exit.opened.then(() => this.catchUp()).then(() => this.#reader.finish());
    child.stdin.once('error', async () => {
      await this.catchUp();
      // An agent that has its turn can finish it without hearing us.
      if (!this.session.hasStarted) await this.#gone('closed-input');
    });
  }

  /** Resolves when all that the agent has already written is handled. */
  catchUp(): Promise<void> {
    return this.#reader.catchUp();
  }

  async end(budget: Budget): Promise<void> {
    const {session} = this;
    const {exit} = this.child;
    const interrupt = (): Promise<unknown> => {
      const refused = session.ask({action: 'interrupt'}).then(asked => (asked ? exit.opened : undefined));
      return Promise.race([session.over.opened, exit.opened, refused]);
    };
    const waitForExit = new WaitForExit(this.child, session, this.#clock);
    const polite: PoliteStep[] = [];
    if (!this.#isGone && session.canInterrupt) polite.push({step: 'interrupt', run: interrupt});
    if (!exit.isOpen) polite.push(waitForExit);
    await this.child.end(budget, polite, () => this.catchUp()).finally(() => this.#tools?.close());
    if (waitForExit.wasCutShort) this.#owner.note({type: 'caveat', message: CUT_SHORT});
    this.#reader.stop();
    const tidying = session.tidyUp();
    if (tidying) await within(this.#clock, Math.min(shareOf(budget, 'tidyUp'), leftOf(budget)), tidying);
  }

  #write(frame: Frame): void {
    const {stdin} = this.child;
    if (!stdin.writable) return;
    if (stdin.writableLength > MAX_FRAME_BYTES) this.#breakOff('The agent has left over 64 MiB of its input unread.');
    else stdin.write(lineOf(this.#forAgent(frame)));
  }

  #forAgent(frame: Frame): Frame {
    const {secrets, pictures} = this.#owner.unrecorded ?? {};
    // Later frames repeat the model's words, and it could ask for a secret by what stands for it.
    const values = this.session.hasShakenHands
      ? pictures
      : this.#tools
        ? {...secrets, ...this.#tools.secrets}
        : secrets;
    return values ? revealed(frame, values) : frame;
  }

  #breakOff(message: string): void {
    this.#isGone = true;
    this.#reader.stop();
    this.#owner.note({type: 'fault', code: 'PROTOCOL_ERROR', message});
  }

  async #gone(how: 'closed-output' | 'closed-input'): Promise<void> {
    if (this.#isGone) return;
    this.#isGone = true;
    const {exit} = this.child;
    // A dying process closes its pipes a moment before its exit is reported.
    await within(this.#clock, EXIT_LAG_MS, exit.opened);
    if (exit.isOpen && !this.session.hasStarted) {
      await within(this.#clock, EXIT_LAG_MS, this.child.stderrEnd);
      void this.session.ask({action: 'explain-exit', text: this.child.tail});
    }
    this.#owner.note({type: 'gone', how: exit.isOpen ? 'exited' : how});
  }
}
