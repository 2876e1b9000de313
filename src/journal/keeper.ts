import type {CallEvent} from '../call/events.js';
import type {Call} from '../call/handle.js';
import type {CallLog} from '../call/log.js';
import type {Plan} from '../call/plan.js';
import type {Keeper, Workspace} from '../call/surroundings.js';
import {Latch} from '../process/clock.js';
import {hostOf} from '../process/host.js';
import {newToken} from '../process/marks.js';
import {pacer} from '../process/pace.js';
import {Arbiter} from '../settlement/arbiter.js';
import {messageOf} from '../settlement/errors.js';
import type {Frame} from '../settlement/facts.js';
import type {FailureCode, Outcome} from '../settlement/outcome.js';
import {asString} from '../wire/shape.js';
import {type Admitted, admit, type Door, lackOfRoom} from './admission.js';
import {takeOrders} from './control.js';
import {Recorder} from './recorder.js';
import {retold} from './remote.js';
import {RecordedWorkspace} from './workspace.js';

/** How long a call that can do without its record waits for a lock, before its spawn and at its end. */
const LOCK_WAIT_MS = 1000;
const paceAdmission = pacer();
const paceSettlement = pacer();

/** The caller's side of the call, which other processes reach too. */
export type Front = Pick<Call, 'cancel' | 'steer'> & {emit(event: CallEvent): void};

/** A call's dealings with the state directory: it is admitted, recorded and reachable, or it joins the call that has its id. */
export class JournalKeeper implements Keeper {
  readonly workspace: Workspace;
  isJoiner = false;
  readonly #door: Door;
  readonly #plan: Plan;
  readonly #log: CallLog;
  readonly #front: Front;
  readonly #recorder: Recorder;
  /** In a detached worker: what its launcher has arranged. */
  readonly #admitted: Admitted | undefined;
  /** Names its socket, and its ward: the guardian settles the call even while it has no range. */
  readonly #token: string;
  /** Opens when the admission is over, however it went. */
  readonly #isThrough = new Latch();
  #stopListening: (() => void) | undefined;

  constructor(door: Door, plan: Plan, log: CallLog, front: Front, admitted?: Admitted) {
    this.#door = door;
    this.#plan = plan;
    this.#log = log;
    this.#front = front;
    this.#admitted = admitted;
    this.#token = admitted?.host.socket ?? newToken();
    this.#recorder = new Recorder(door.archive.journal, plan, log);
    this.workspace = new RecordedWorkspace(door.archive, door.system.clock, plan, log, () => this.confirmRoom());
  }

  async admit(): Promise<Outcome | undefined> {
    const {archive, system} = this.#door;
    const {teardownMs, name} = this.#plan;
    await paceAdmission();
    // First, so that a call can answer for its name from the moment that it has it.
    const deafness = await this.#listen();
    if (deafness && name !== undefined)
      return this.#refuse('JOURNAL_UNAVAILABLE', `A named call must be reachable, but ${deafness}.`);
    const host = {...(await hostOf(process.pid, system, teardownMs / 5)), socket: this.#token};
    const admission = this.#admitted ?? (await admit(this.#plan, host, this.#door, this.#log.decided));
    if (admission.is === 'refused') return this.#refuse(admission.code, admission.message);
    if (admission.is === 'known') return this.#join();
    this.#recorder.begin(admission);
    this.#isThrough.open();
    if (deafness) this.#log.add({type: 'caveat', message: `Other processes cannot reach this call: ${deafness}.`});
    system.guardian.watch({token: this.#token, teardownMs, stateDir: archive.journal.folder});
    return undefined;
  }

  /** Resolves once the call can be found in the journal, if it ever will be. */
  async findable(): Promise<void> {
    await this.#isThrough.opened;
    await this.#recorder.flush({ms: 0});
  }

  async confirmRoom(): Promise<void> {
    const refusal = await this.#log.decided.unless(lackOfRoom(this.#plan, this.#door).catch(() => undefined));
    if (refusal) this.#log.add({type: 'fault', code: refusal.code, message: refusal.message});
  }

  async beforeSpawn(): Promise<void> {
    await this.#recorder.flush({ms: Math.min(LOCK_WAIT_MS, this.#plan.timeoutMs / 10), until: this.#log.decided});
  }

  async settle(outcome: Outcome, withinMs: number): Promise<Outcome> {
    await paceSettlement();
    const stored = await this.#recorder.settle(outcome, {ms: Math.min(LOCK_WAIT_MS, withinMs)});
    this.#withdraw();
    this.#door.system.guardian.release(this.#token);
    return stored;
  }

  /** Gives the reason if it cannot. */
  async #listen(): Promise<string | undefined> {
    try {
      this.#stopListening = await takeOrders(this.#door.archive.journal.folder, this.#token, order =>
        this.#obey(order),
      );
      return undefined;
    } catch (error) {
      return messageOf(error);
    }
  }

  /** Any answer says that the call is unsettled. */
  #obey({order, text}: Frame): Frame {
    try {
      if (order === 'cancel') this.#front.cancel();
      return {ok: order !== 'steer' || this.#front.steer(asString(text))};
    } catch (error) {
      return {ok: false, refusal: messageOf(error)};
    }
  }

  /** The joiner's own signal and deadline end only this wait. */
  async #join(): Promise<Outcome | undefined> {
    const {id} = this.#plan;
    this.#withdraw();
    this.isJoiner = true;
    const theirs = new Arbiter();
    try {
      const outcome = await this.#door.archive.follow(id, this.#log.decided, retold(id, theirs, this.#front.emit));
      if (outcome) return outcome;
    } catch (error) {
      this.#refuse('JOURNAL_UNAVAILABLE', messageOf(error));
    }
    const {text, sessionId} = theirs.transcript.details;
    this.#log.add({type: 'answer', text});
    if (sessionId !== undefined) this.#log.add({type: 'session', sessionId});
    this.#log.add({type: 'caveat', message: `Only this wait has ended. The call ${id} goes on in its own host.`});
    return undefined;
  }

  #refuse(code: FailureCode, message: string): undefined {
    this.#withdraw();
    this.#log.add({type: 'fault', code, message});
    return undefined;
  }

  #withdraw(): void {
    this.#isThrough.open();
    this.#recorder.abandon();
    this.#stopListening?.();
    this.#stopListening = undefined;
  }
}
