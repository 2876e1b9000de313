// One task: its call, and each `retry` or `land` that follows, until it is ok. Any of them may be killed, cancelled or timed out after
// any fact, and on either side of any work with git.
import {Latch} from '../../../src/base/clock.js';
import {LocalCall} from '../../../src/call/local-call.js';
import {runCall} from '../../../src/call/run-call.js';
import {Snapshots} from '../../../src/call/snapshots.js';
import {AgentPlaces} from '../../../src/call/waiting/agent-places.js';
import {Pauses} from '../../../src/call/waiting/pauses.js';
import type {Provider} from '../../../src/contract.js';
import type {Fact} from '../../../src/outcome/facts.js';
import type {Outcome} from '../../../src/outcome/outcome.js';
import type {System} from '../../../src/process/system.js';
import {recover} from '../../../src/registry/recovery.js';
import {checkRequest} from '../../../src/request/check.js';
import {Schemas} from '../../../src/request/schema.js';
import {roundsOf, type Spec} from '../../../src/request/spec.js';
import type {Entry} from '../../../src/store/entry.js';
import {type Dice, diceFor} from '../../dice.js';
import {Time} from '../time.js';
import {journalOf, type Row} from './journal.js';
import {Repository} from './repository.js';
import {Workers} from './workers.js';

/** After these many calls nothing fails any more, and two more must be enough. */
const TROUBLED_CALLS = 3;
const STEPS_IN_A_CALL = 70;
const REPAIR_TURNS = 2;

const [AGENT, ...REVIEWERS] = ['agent', 'first', 'second'].map(name => ({name, supports: ['resume']})) as unknown as [
  Provider,
  ...Provider[],
];
const USUAL = checkRequest(
  {provider: 'agent', prompt: 'Work.', cwd: '/', permissions: 'full', worktree: true},
  [AGENT],
  {
    ...{nestingDepth: 0, freshId: '', schemas: new Schemas()},
  },
).spec;

export type Told = {troubles: string[]; counts: string[]; rows: Row[]};

function drawSpec(dice: Dice): Spec {
  const review = REVIEWERS.slice(0, dice.pick([0, 1, 1, 2])).map(({name}) => ({provider: name, protocol: name}));
  return {
    ...USUAL,
    ...(dice.chance(0.8) && {check: 'test'}),
    ...(review.length > 0 && {review}),
    ...(dice.chance(0.85) && {land: true, onto: 'main'}),
    retries: dice.pick([0, 0, 1]),
    rounds: dice.pick([undefined, undefined, 1, 2]),
  };
}

export async function runTask(seed: string, number: number): Promise<Told> {
  const task = new Task(diceFor(`${seed}/task ${number}`));
  if (!(await task.time.runUntil(task.run(), 100 * 3_600_000))) task.workers.troubles.push('it never came to its end');
  return {troubles: task.workers.troubles, counts: task.counts, rows: task.rows};
}

class Task {
  readonly time = new Time();
  readonly rows: Row[] = [];
  readonly counts: string[] = [];
  readonly workers: Workers;
  readonly #dice: Dice;
  readonly #repository: Repository;
  readonly #system: System;
  #living: LocalCall | undefined;

  constructor(dice: Dice) {
    this.#dice = dice;
    this.#repository = new Repository(dice);
    this.#system = {clock: this.time, random: {fraction: dice.fraction, uuid: () => ''}} as unknown as System;
    this.workers = new Workers(dice, this.#repository, ({call}) => (call.beginning.parent ?? call) === this.#living);
  }

  async run(): Promise<void> {
    const {workers, rows} = this;
    let spec = drawSpec(this.#dice);
    for (let takesUp: 'retry' | 'land' | undefined; rows.length < TROUBLED_CALLS + 2; ) {
      workers.isCalm = rows.length >= TROUBLED_CALLS;
      const continuation = takesUp && {after: String(rows.length - 1), conversation: 0, takesUp};
      const outcome = await this.#call({...spec, id: String(rows.length), continuation});
      this.counts.push(`call: ${[outcome.error?.code ?? 'ok', outcome.error?.reason].filter(Boolean).join(' ')}`);
      this.#judge(outcome, spec);
      // No `retry` adds work that no stage has asked for.
      if (outcome.error?.reason === 'empty') return;
      if (outcome.ok && (workers.isCalm || !this.#dice.chance(spec.land ? 0.1 : 0.7))) return;
      takesUp = outcome.ok ? 'land' : 'retry';
      if (outcome.ok) spec = {...spec, land: true, onto: 'main'};
    }
    workers.troubles.push('retry does not bring it to an end');
  }

  async #call(spec: Spec): Promise<Outcome> {
    const {workers, rows} = this;
    const dice = this.#dice;
    const entry = {
      id: spec.id,
      seq: Number(spec.id) + 1,
      state: 'settled',
      createdAt: this.time.date(),
      host: {},
      heading: {},
    } as Entry;
    const row: Row = {entry, spec, facts: []};
    rows.push(row);
    const blow = workers.isCalm
      ? undefined
      : dice.pick(['kill', 'kill', 'kill', 'cancel', 'deadline', undefined, undefined]);
    let stepsLeft = dice.between(1, STEPS_IN_A_CALL);
    const killed = new Latch();
    const step = (): void => {
      if (!workers.isCalm && dice.chance(0.02)) this.#repository.commitAsUser();
      if (--stepsLeft !== 0 || !blow) return;
      this.counts.push(`${blow} in ${call.log.history.stage.name}`);
      if (blow === 'cancel') call.cancel();
      else if (blow === 'deadline') call.log.add({type: 'timer', reason: 'deadline', afterMs: 1});
      else [this.#living] = [undefined, killed.open()];
    };
    const onFact = (fact: Fact): void => {
      if (killed.isOpen) return;
      row.facts.push(fact);
      const {stage, task} = call.log.history;
      if (!stage.verdict?.error || stage.verdict.turn === 'failed') workers.stored(fact, stage.name);
      if (fact.type === 'reviewed' && fact.findings)
        workers.answers.set(`${task.reviewers[fact.place]} ${stage.patch}`, fact.findings.length === 0);
      step();
    };
    const stored = journalOf(rows, this.#system, this.#files(step, killed));
    const reviewers = REVIEWERS.slice(0, spec.review?.length ?? 0);
    const waiting = {pauses: new Pauses(undefined, this.time), places: new AgentPlaces(undefined, this.time)};
    const shared = {...waiting, system: this.#system, stages: workers.stages, running: new Set<LocalCall>()};
    const call: LocalCall = new SimulatedCall({spec, providers: [AGENT], reviewers}, shared, {onFact});
    this.#living = Object.assign(call, {journal: stored, snapshots: new Snapshots(call)});
    const outcome = await killed.unless(runCall(call));
    if (outcome && !killed.isOpen) return Object.assign(row, {outcome}).outcome;
    // The dead call's code runs on, and reaches nothing. This ends its timers.
    call.cancel();
    const recovering = journalOf(
      rows,
      this.#system,
      this.#files(() => {}, new Latch()),
    );
    return (await recover(entry, recovering, {fate: 'rebooted'})) as Outcome;
  }

  /** As a host asks for them: each is done a moment later, and a killed host's is not. */
  #files(step: () => void, killed: Latch): object {
    const {files} = this.#repository;
    const ask =
      (name: keyof typeof files) =>
      async (...args: unknown[]) => {
        await undefined;
        step();
        if (killed.isOpen) throw new Error('it was killed');
        const result = Reflect.apply(files[name], files, args);
        step();
        return result;
      };
    return new Proxy({}, {get: (_, name: keyof typeof files) => ask(name)});
  }

  #judge({ok, landed, rounds = []}: Outcome, spec: Spec): void {
    const {troubles, passed, answers} = this.workers;
    const {landings, tree, work} = this.#repository;
    const isApproved = (seen: number): boolean =>
      (spec.review ?? []).every(({provider}) => answers.get(`${provider} ${seen}`));
    const [landing] = landings;
    if (landings.length > 1) troubles.push('it has landed twice');
    if (landing && spec.check && !passed.has(`${landing.tree} true`))
      troubles.push('a tree has landed that did not pass by itself');
    if (landing && !isApproved(landing.work)) troubles.push('a change has landed that was not approved');
    if (landed && landed.commit !== landing?.commit) troubles.push('the outcome names a commit that is not there');
    if (ok && spec.land && !landed) troubles.push('it is ok, and has not landed');
    const hasPassed = !spec.check || [true, false].some(isClean => passed.has(`${tree} ${isClean}`));
    if (ok && !spec.land && !(hasPassed && isApproved(work))) troubles.push('it is ok, and has not passed');
    if (rounds.length > (roundsOf(spec) ?? spec.retries + 1) + (spec.land ? REPAIR_TURNS : 0))
      troubles.push('it had too many rounds');
  }
}

/** It has no recorder, since the task keeps its facts. */
class SimulatedCall extends LocalCall {
  declare journal: LocalCall['stored'];

  override get stored(): LocalCall['stored'] {
    return this.journal;
  }
}
