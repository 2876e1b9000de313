// How long an agent is waited for once its input is closed.

import {type Clock, Latch, within} from '../base/clock.js';
import type {AfterLeaving} from '../contract.js';
import type {Child} from '../process/child.js';
import type {PoliteStep} from '../process/ladder.js';
import type {Member} from '../process/range.js';
import type {ProviderSession} from './provider-session.js';

/** An agent that leaves by itself also tidies up, and most have done so by then. */
const GRACE_MS = 80;
const LAST_WORD_MS = 500;
const POLL_MS = 20;

export const CUT_SHORT =
  'The agent did not leave in time, so an end-of-session hook may not have finished. Raise --teardown (`teardownMs`).';

export class WaitForExit implements PoliteStep {
  readonly step = 'close-stdin';
  wasCutShort = false;
  readonly #child: Child;
  readonly #session: ProviderSession;
  readonly #clock: Clock;
  readonly #over = new Latch();
  #expected: AfterLeaving | undefined;

  constructor(child: Child, session: ProviderSession, clock: Clock) {
    this.#child = child;
    this.#session = session;
    this.#clock = clock;
  }

  get isWorthMoreTime(): boolean {
    return this.#expected === 'works' || this.#expected === 'waits';
  }

  async run(): Promise<void> {
    const {stdin, exit, pid} = this.#child;
    await within(this.#clock, LAST_WORD_MS, this.#over.unless(exit.unless(this.#session.ask({action: 'leave'}))));
    stdin.end();
    await within(this.#clock, GRACE_MS, exit.opened);
    if (!exit.isOpen) this.#expected = await exit.unless(this.#session.afterLeaving());
    // One that has not ended its turn may still be saving it.
    const isIdle = this.#expected === 'idles' && this.#session.over.isOpen;
    // Its servers and commands each have a group of their own, and get their time to end.
    if (isIdle) await this.#dismissOnceAll(({group}) => group === pid);
    if (this.#expected === 'waits') await this.#dismissOnceAll(member => this.#child.isProgram(member));
    await exit.opened;
  }

  end(): void {
    this.wasCutShort = this.isWorthMoreTime && !this.#child.exit.isOpen;
    this.#over.open();
  }

  async #dismissOnceAll(isNeedless: (member: Member) => boolean): Promise<void> {
    const {range, exit} = this.#child;
    while (!exit.isOpen && !this.#over.isOpen) {
      // A look that outlasts this step must not cut SIGTERM's time short.
      const scan = await this.#over.unless(range.look());
      if (scan && scan.doubt === undefined && scan.members.every(isNeedless)) return this.#child.signalGroup('SIGKILL');
      await within(this.#clock, POLL_MS, this.#over.unless(exit.opened));
    }
  }
}
