import {createHash} from 'node:crypto';
import {Latch} from '../base/clock.js';
import {messageOf} from '../base/errors.js';
import {
  type AfterLeaving,
  type ApprovalRequest,
  type Channel,
  type Grounds,
  OF_TURN,
  type Provider,
  type Session,
  type Setup,
} from '../contract.js';
import type {Ask, Frame, Report, Untimed} from '../outcome/facts.js';
import {AgentRefusal} from '../wire/json-rpc.js';
import {mendedApproval, mendedGrounds, mendedReport} from './reports.js';
import {withoutPictures} from './reveal.js';

const STANDING: Untimed['type'][] = ['session', 'payer', 'warning'];

export type Link = {
  /** Seeds the provider's ids. */
  token: string;
  write(frame: Frame): void;
  note(fact: Untimed): void;
  approve(request: ApprovalRequest, grounds: Grounds, withdrawn?: AbortSignal): Promise<boolean>;
  /** Default: it runs `read`. */
  lookUp?: Channel['lookUp'];
  toolsListed?: Channel['toolsListed'];
};

/** A provider's session, with all that passes noted as facts and all that it throws contained. */
export class ProviderSession {
  /** Opens when the agent itself has ended the turn. */
  over = new Latch();
  /** Whether the agent has accepted the turn. */
  hasStarted = false;
  hasShakenHands = false;
  readonly #session: Session | undefined;
  readonly #link: Link;
  #setup: Setup;
  /** What was reported before the first prompt holds for every turn, such as a server that did not start. */
  readonly #standing: Untimed[] = [];
  #hasBeenPrompted = false;
  #isBetweenTurns = false;
  #sessionId: string | undefined;
  #ids = 0;

  constructor(provider: Provider, setup: Setup, link: Link) {
    this.#link = link;
    this.#setup = setup;
    const send = (frame: Frame): void => {
      link.note({type: 'frame-out', frame});
      link.write(frame);
    };
    try {
      const report = (report: Report): void => this.#report(report);
      const approve: Channel['approve'] = (request, grounds, withdrawn) =>
        link.approve(
          mendedApproval(request),
          mendedGrounds(grounds),
          withdrawn instanceof AbortSignal ? withdrawn : undefined,
        );
      const {lookUp = (read, name) => this.#lookUp(read, name)} = link;
      const toolsListed = async (): Promise<boolean> =>
        (await lookUp(async () => ({isListed: await link.toolsListed?.()}), 'tools'))?.isListed !== false;
      const channel = {send, report, approve, lookUp, toolsListed, nextId: () => this.#nextId()};
      this.#session = provider.connect(channel, structuredClone(setup));
    } catch (error) {
      this.#fail(error);
    }
  }

  get canPing(): boolean {
    return this.#session?.ping !== undefined;
  }

  get canBeKept(): boolean {
    return this.#session?.nextTurn !== undefined;
  }

  get canInterrupt(): boolean {
    return this.#session?.interrupt !== undefined && this.hasStarted && !this.over.isOpen;
  }

  receive(frame: Frame): Promise<void> | undefined {
    const {images, tools} = this.#setup;
    this.#link.note({type: 'frame-in', frame: images || tools ? withoutPictures(frame) : frame});
    try {
      const handling = this.#session?.receive(frame);
      return handling instanceof Promise
        ? (handling.then(undefined, error => this.#fail(error)) as Promise<void>)
        : undefined;
    } catch (error) {
      this.#fail(error);
      return undefined;
    }
  }

  /** Whether it worked. Never rejects, but it may never resolve since it may wait for the agent. */
  async ask(ask: Ask): Promise<boolean> {
    this.#link.note({type: 'ask', ...ask});
    try {
      await this.#perform(ask);
      this.hasShakenHands ||= ask.action === 'handshake';
      return true;
    } catch (error) {
      if (ask.action === 'handshake' || ask.action === 'start') this.#fail(error);
      if (ask.action === 'steer') this.#report({type: 'warning', message: `A steer was refused: ${messageOf(error)}`});
      return false;
    }
  }

  /** Never rejects. It is no fact, since it changes only how long a teardown takes. */
  async afterLeaving(): Promise<AfterLeaving | undefined> {
    try {
      return await this.#session?.afterLeaving?.();
    } catch {
      return undefined;
    }
  }

  /** Never rejects. Nothing if there is nothing to wait for. */
  tidyUp(): Promise<void> | undefined {
    try {
      return this.#session?.tidyUp?.()?.catch(() => undefined);
    } catch {
      return undefined;
    }
  }

  #perform(ask: Ask): unknown {
    this.#hasBeenPrompted ||= ask.action === 'start' || ask.action === 'next-turn';
    this.#isBetweenTurns ||= ask.action === 'rest' || ask.action === 'next-turn';
    if (ask.action === 'next-turn') return this.#nextTurn(ask.ofTurn);
    if (!('text' in ask)) return this.#session?.[ask.action]?.();
    if (ask.action === 'explain-exit') return this.#session?.explainExit?.(ask.text);
    return ask.action === 'start'
      ? this.#session?.start(ask.text)
      : this.#session?.steer?.(ask.text, ask.action === 'challenge');
  }

  async #nextTurn(ofTurn: Frame): Promise<void> {
    const changed = Object.fromEntries(OF_TURN.map(field => [field, ofTurn[field]]));
    // A replay knows no session of an agent that names it only in a turn.
    const setup = {...this.#setup, ...changed, resume: this.#sessionId ?? '', fork: undefined};
    await this.#session?.nextTurn?.(structuredClone(setup));
    [this.#setup, this.over, this.hasStarted, this.#isBetweenTurns] = [setup, new Latch(), false, false];
    for (const report of this.#standing) this.#link.note(report);
  }

  async #lookUp<Found extends Frame>(read: () => Promise<Found>, name?: string): Promise<Found> {
    try {
      const found = await read();
      this.#link.note({type: 'looked-up', name, found});
      return found;
    } catch (error) {
      this.#link.note({type: 'looked-up', name, problem: messageOf(error)});
      throw error;
    }
  }

  #report(given: Report): void {
    const report = mendedReport(given);
    if (!report || (this.#isBetweenTurns && report.type !== 'not-at-rest')) return;
    if (report.type === 'session') this.#sessionId = report.sessionId;
    if (!this.#hasBeenPrompted && STANDING.includes(report.type)) this.#standing.push(report);
    if (report.type === 'started') {
      if (this.hasStarted) return;
      this.hasStarted = true;
    }
    if ((report.type === 'completed' || report.type === 'failed') && !report.provisional) this.over.open();
    this.#link.note(report);
  }

  #fail(error: unknown): void {
    if (this.#isBetweenTurns) this.#report({type: 'not-at-rest'});
    const code = error instanceof AgentRefusal ? 'TURN_FAILED' : 'PROTOCOL_ERROR';
    this.#report({type: 'failed', code, message: messageOf(error)});
  }

  #nextId(): string {
    const hex = createHash('sha256')
      .update(`${this.#link.token}:${this.#ids++}`)
      .digest('hex');
    return hex.replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, '$1-$2-4$3-8$4-$5');
  }
}
