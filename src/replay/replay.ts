import {setImmediate as nextTurn} from 'node:timers/promises';
import {acp} from '../../providers/acp/index.js';
import {type Link, ProviderSession} from '../agent/provider-session.js';
import {isReport} from '../agent/reports.js';
import {Latch} from '../base/clock.js';
import {BridgeError} from '../base/errors.js';
import {BUILT_IN} from '../config/built-in.js';
import type {Provider, Setup} from '../contract.js';
import type {Fact} from '../outcome/facts.js';
import {answerOf} from '../outcome/findings.js';
import {outcomeOf} from '../outcome/fold.js';
import {History} from '../outcome/history.js';
import type {Outcome} from '../outcome/outcome.js';
import type {StoredSpec} from '../request/spec.js';
import {type Difference, differencesOf} from './differences.js';
import {RecordedWire} from './recorded-wire.js';
import type {Recording} from './recording.js';

export type Replay = {outcome: Outcome; recorded: Outcome; differences: Difference[]};

/** A provider that asks again whenever it is refused must not keep a replay going for ever. */
const MAX_EXTRA_FRAMES = 1000;

/** Feeds a recording through today's provider and rules. It starts no process and waits for no clock. */
export async function replay({request, facts, outcome: recorded}: Recording, provider?: Provider): Promise<Replay> {
  // The given provider also stands for any of a fallback that speaks its protocol.
  const providerOf = (protocol: string): Provider =>
    provider && [request.protocol, provider.protocol ?? provider.name].includes(protocol)
      ? provider
      : providerFor(protocol);
  const rerun = new Rerun(providerOf, request, facts);
  for (const fact of facts) await rerun.feed(fact);
  const outcome = outcomeOf(rerun.history);
  return {outcome, recorded, differences: differencesOf(recorded, outcome)};
}

function providerFor(protocol: string): Provider {
  if (protocol === 'acp') return acp({bin: 'never-started'});
  const create = Object.hasOwn(BUILT_IN, protocol) ? BUILT_IN[protocol] : undefined;
  if (create) return create();
  throw new BridgeError(
    'UNSUPPORTED',
    `The provider "${protocol}" is not built in. Replay it in code: replayRecording(file, {provider}) of subagent-bridge/testing.`,
  );
}

class Rerun {
  readonly history = new History();
  readonly #providerOf: (protocol: string) => Provider;
  readonly #isOfFirstRelease: boolean;
  #provider: Provider;
  #setup: Setup;
  /** When each kind of report was made, the last first. One can be a moment later than the frame that caused it. */
  readonly #reportTimes = new Map<string, number[]>();
  readonly #facts: Fact[];
  #session: ProviderSession | undefined;
  #wire = new RecordedWire([]);
  /** The provider's requests for approval, by their number in this attempt. */
  #approvals: Latch<boolean>[] = [];
  #now = 0;
  /** While the handshake of an earlier turn is fed, which is no part of this call. */
  #isOpening = false;
  readonly #reviewers = new Map<number, Rerun>();
  readonly #add: (fact: Fact) => void;

  /** The facts go to `add`, or else into a history of its own. */
  constructor(
    providerOf: (protocol: string) => Provider,
    {id, protocol, setup}: Pick<StoredSpec, 'id' | 'protocol' | 'setup'>,
    facts: Fact[],
    add?: (fact: Fact) => void,
  ) {
    this.#add = add ?? (fact => this.history.add(fact));
    this.#providerOf = providerOf;
    this.#isOfFirstRelease = id === undefined;
    this.#provider = providerOf(protocol);
    this.#setup = setup;
    this.#facts = facts;
    for (const {type, at} of facts.filter(isReport).reverse()) {
      const times = this.#reportTimes.get(type) ?? [];
      times.push(at);
      this.#reportTimes.set(type, times);
    }
  }

  async feed(fact: Fact): Promise<void> {
    this.#now = fact.at;
    if (fact.type === 'reviewer') return this.#feedReviewer(fact);
    if (fact.type === 'reviewed') return this.#add(this.#answered(fact));
    // The provider makes these anew. A reviewer's denial is passed on by the bridge.
    const isPassedOn = fact.type === 'denial' && this.history.stage.name === 'review';
    if ((isReport(fact) && !isPassedOn) || fact.type === 'frame-out') return;
    if (fact.type === 'frame-in') this.#wire.fromAgent(fact.frame);
    // Not awaited: a provider that has changed may wait for a frame that the recording does not hold.
    else if (fact.type === 'ask') void this.#session?.ask(fact);
    else if (!this.#isOpening) this.#add(fact);
    if (fact.type === 'setup') [this.#provider, this.#setup] = [this.#providerOf(fact.protocol), fact.setup as Setup];
    if (fact.type === 'launch') await this.#launch(fact);
    if (fact.type === 'approval-answered') this.#approvals[fact.number]?.open(fact.allowed);
    for (let frames = 0; frames === 0 || (frames < MAX_EXTRA_FRAMES && this.#wire.inbox.length > 0); frames++) {
      const frame = this.#wire.inbox.shift();
      if (frame) void this.#session?.receive(frame);
      // JSON-RPC takes one turn of the event loop to hand a message over, and another to send what follows from it.
      await nextTurn();
      await nextTurn();
    }
  }

  /** One that was only tried has no frames, and no `setup`. */
  async #feedReviewer({number, fact}: Extract<Fact, {type: 'reviewer'}>): Promise<void> {
    const add = (own: Fact): void => this.#add({type: 'reviewer', at: this.#now, number, fact: own});
    if (fact.type === 'setup' && !this.#reviewers.has(number)) {
      const facts = this.#facts.flatMap(each => (each.type === 'reviewer' && each.number === number ? each.fact : []));
      const request = {id: '', protocol: fact.protocol, setup: fact.setup as Setup};
      this.#reviewers.set(number, new Rerun(this.#providerOf, request, facts, add));
    }
    await (this.#reviewers.get(number)?.feed(fact) ?? add(fact));
  }

  /** With what the reviewer's frames give today. */
  #answered({findings, error, ...fact}: Extract<Fact, {type: 'reviewed'}>): Fact {
    const reviewer = this.history.reviewers.get(fact.number ?? 0);
    return {...fact, ...(reviewer ? answerOf(outcomeOf(reviewer.history)) : error ? {error} : {findings})};
  }

  async #launch(launch: Extract<Fact, {type: 'launch'}>): Promise<void> {
    const {startedBy, opening} = launch;
    if (startedBy !== undefined && !opening) {
      const message = `This turn cannot be replayed: its agent was started by the call ${startedBy}, whose facts have been pruned.`;
      throw new BridgeError('UNSUPPORTED', message);
    }
    this.#connect(launch);
    this.#isOpening = true;
    for (const fact of opening?.facts ?? []) await this.feed(fact);
    this.#isOpening = false;
  }

  #connect(launch: Extract<Fact, {type: 'launch'}>): void {
    const {token, resume = this.#setup.resume, opening} = launch;
    const later = this.#facts.slice(this.#facts.indexOf(launch) + 1);
    const nextLaunch = later.findIndex(({type}) => type === 'launch');
    const attempt = [...(opening?.facts ?? []), ...(nextLaunch === -1 ? later : later.slice(0, nextLaunch))];
    const lookUps = attempt.filter(fact => fact.type === 'looked-up');
    const wire = new RecordedWire(attempt.flatMap(fact => (fact.type === 'frame-out' ? [fact.frame] : [])));
    this.#wire = wire;
    const approvals: Latch<boolean>[] = [];
    this.#approvals = approvals;
    // That release had no usage of a Claude Code that was stopped, so its outcome cannot have any.
    const dropsUsage = this.#isOfFirstRelease && !attempt.some(({type}) => type === 'usage');
    // Not every release told who pays.
    const dropsPayer = !attempt.some(({type}) => type === 'payer');
    const link: Link = {
      token,
      write: frame => wire.fromProvider(frame),
      async lookUp(_read, name) {
        const index = lookUps.findIndex(each => each.name === name);
        const {found, problem} = (index >= 0 && lookUps.splice(index, 1)[0]) || {};
        if (problem !== undefined) throw new Error(problem);
        return found as never;
      },
      note: fact => {
        if (this.#isOpening || (fact.type === 'usage' && dropsUsage) || (fact.type === 'payer' && dropsPayer)) return;
        this.#add({...fact, at: this.#reportTimes.get(fact.type)?.pop() ?? this.#now});
      },
      approve() {
        const answer = new Latch<boolean>();
        approvals.push(answer);
        return answer.opened;
      },
    };
    this.#session = new ProviderSession(this.#provider, (opening?.setup as Setup) ?? {...this.#setup, resume}, link);
  }
}
