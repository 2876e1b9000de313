// Makes one planned call as a host's code would, and notes all that it sees.
import {getEventListeners} from 'node:events';
import type {Bridge, Outcome, Provider} from '../../src/index.js';
import type {Launch} from '../../src/process/platform.js';
import {sleep} from '../../src/time/clock.js';
import {type Account, playAgent} from './agent.js';
import type {Host} from './host.js';
import type {Process} from './kernel.js';
import type {CallPlan} from './plan.js';
import {Program, type Surroundings} from './program.js';
import {PROTOCOLS} from './protocols.js';

/** It has to exist, and is never started. */
const PROGRAM = process.execPath;
export const CALL_VARIABLE = 'SIMULATED_CALL';

export type Seen = {
  acceptedAt?: number;
  cancelledAt?: number;
  settledAt?: number;
  /** From the promise or, after a crash, from the journal. */
  outcome?: Outcome;
  outcomeEvents: number;
  /** The text of the present attempt, and the verdict, as a listener heard them. */
  heard: {text: string; at: number}[];
  heardTurn?: string;
  agents: Account[];
  hasPassedCheck: boolean;
  /** At the moment of the outcome. */
  living: Process[];
  abortListeners: number;
};

export class Caller {
  readonly plan: CallPlan;
  readonly seen: Seen = {outcomeEvents: 0, heard: [], agents: [], hasPassedCheck: false, living: [], abortListeners: 0};
  /** The bridge's id of the call. */
  id = '';
  readonly #around: Surroundings;

  constructor(plan: CallPlan, around: Surroundings) {
    this.plan = plan;
    this.#around = around;
  }

  /** The real one, under the call's name. It finds no file when it looks. */
  get provider(): Provider {
    const {id, protocol} = this.plan;
    const real = PROTOCOLS[protocol].provider({bin: PROGRAM, env: {[CALL_VARIABLE]: id}, inheritEnv: false});
    return {
      ...real,
      name: id,
      connect: (channel, setup) => real.connect({...channel, lookUp: async () => undefined}, setup),
    };
  }

  async call(bridge: Bridge, host: Host): Promise<void> {
    const {plan, seen} = this;
    const {time, kernel} = this.#around;
    const {clock} = host.parts;
    await sleep(clock, plan.startMs);
    const stop = new AbortController();
    seen.acceptedAt = time.now();
    const call = bridge.start({
      ...plan.request,
      ...(plan.check && {check: plan.id, checkPermissions: 'full' as const}),
      ...(plan.approver && {onApproval: () => this.#approve(), approvalMs: 1000}),
      provider: plan.id,
      prompt: 'Work.',
      cwd: '/',
      changes: false,
      startupMs: 2000,
      signal: stop.signal,
    });
    call.on('event', event => {
      if (host.crashedAt !== undefined) return undefined;
      if (event.type === 'outcome') seen.outcomeEvents++;
      if (event.type === 'turn') seen.heardTurn = event.turn;
      if (event.type === 'text') seen.heard.push({text: event.text, at: time.now()});
      if (plan.listener === 'throws') throw new Error('The listener threw.');
      return plan.listener && Promise.reject(new Error('The listener rejected.'));
    });
    this.id = call.id;
    const cancel = (): void => {
      seen.cancelledAt = time.now();
      stop.abort();
    };
    const callOff = plan.cancelMs === undefined ? undefined : clock.after(plan.cancelMs, cancel);
    const outcome = await call.outcome;
    callOff?.();
    call.cancel();
    if (host.crashedAt !== undefined) return;
    const abortListeners = getEventListeners(stop.signal, 'abort').length;
    Object.assign(seen, {outcome, settledAt: time.now(), living: kernel.livingOf(plan.id), abortListeners});
  }

  launch({file, args, token}: Launch): Program | Promise<string> {
    const {id, scripts, protocol, request} = this.plan;
    const {agents, acceptedAt = 0} = this.seen;
    const traits = {owner: id, marks: [token]};
    if (file !== PROGRAM) return this.#check(new Program(this.#around, traits));
    const script = scripts[agents.length] ?? scripts.at(-1) ?? scripts[0];
    this.seen.heard = [];
    this.seen.hasPassedCheck = false;
    if (script.start === 'cannot-spawn') {
      agents.push({said: ''});
      return Promise.resolve('EAGAIN');
    }
    const program = new Program(this.#around, {...traits, nature: script.nature});
    const part = {script, speaker: PROTOCOLS[protocol].speaker(args), deadline: acceptedAt + request.timeoutMs};
    agents.push(playAgent(program, part, this.#around));
    return program;
  }

  #check(program: Program): Program {
    const {ends, ms = 0, children = []} = this.plan.check ?? {};
    program.fork(children);
    const end = (): void => {
      this.seen.hasPassedCheck = ends === 'passes' && program.process.alive;
      program.exit(ends === 'passes' ? 0 : 1);
    };
    if (ends !== 'hangs') this.#around.time.after(ms, end);
    return program;
  }

  async #approve(): Promise<boolean> {
    const {approver} = this.plan;
    if (approver === 'throws') throw new Error('The approver threw.');
    return approver === 'never-answers' ? new Promise(() => {}) : approver === 'allows';
  }
}
