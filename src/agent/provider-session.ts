import {createHash} from 'node:crypto';
import {Latch} from '../base/clock.js';
import {messageOf} from '../base/errors.js';
import type {AfterLeaving, ApprovalRequest, Channel, Grounds, Provider, Session, Setup} from '../contract.js';
import type {Ask, Frame, Report, Untimed} from '../outcome/facts.js';
import {AgentRefusal} from '../wire/json-rpc.js';
import {mendedApproval, mendedGrounds, mendedReport} from './reports.js';
import {withoutPictures} from './reveal.js';

export type Link = {
  /** Seeds the provider's ids. */
  token: string;
  write(frame: Frame): void;
  note(fact: Untimed): void;
  approve(request: ApprovalRequest, grounds: Grounds, withdrawn?: AbortSignal): Promise<boolean>;
  /** Default: it runs `read`. */
  lookUp?: Channel['lookUp'];
};

/** A provider's session, with all that passes noted as facts and all that it throws contained. */
export class ProviderSession {
  /** Opens when the agent itself has ended the turn. */
  readonly over = new Latch();
  /** Whether the agent has accepted the turn. */
  hasStarted = false;
  hasShakenHands = false;
  readonly #session: Session | undefined;
  readonly #link: Link;
  readonly #hasPictures: boolean;
  #ids = 0;

  constructor(provider: Provider, setup: Setup, link: Link) {
    this.#link = link;
    this.#hasPictures = setup.images !== undefined;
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
      const channel = {send, report, approve, lookUp, nextId: () => this.#nextId()};
      this.#session = provider.connect(channel, structuredClone(setup));
    } catch (error) {
      this.#fail(error);
    }
  }

  get canPing(): boolean {
    return this.#session?.ping !== undefined;
  }

  get canInterrupt(): boolean {
    return this.#session?.interrupt !== undefined && this.hasStarted && !this.over.isOpen;
  }

  receive(frame: Frame): Promise<void> | undefined {
    this.#link.note({type: 'frame-in', frame: this.#hasPictures ? withoutPictures(frame) : frame});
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
    if (!('text' in ask)) return this.#session?.[ask.action]?.();
    if (ask.action === 'explain-exit') return this.#session?.explainExit?.(ask.text);
    return ask.action === 'start'
      ? this.#session?.start(ask.text)
      : this.#session?.steer?.(ask.text, ask.action === 'challenge');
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
    if (!report) return;
    if (report.type === 'started') {
      if (this.hasStarted) return;
      this.hasStarted = true;
    }
    if ((report.type === 'completed' || report.type === 'failed') && !report.provisional) this.over.open();
    this.#link.note(report);
  }

  #fail(error: unknown): void {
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
