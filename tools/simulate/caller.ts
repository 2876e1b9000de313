// Makes one planned call as a host's code would, and notes all that it sees.

import {getEventListeners} from 'node:events';
import {sleep} from '../../src/base/clock.js';
import type {Bridge, Call, CallRequest, Outcome, Provider} from '../../src/index.js';
import type {Launch} from '../../src/process/platform.js';
import {type Account, playAgent} from './agent.js';
import {Folder} from './files.js';
import type {Host} from './host.js';
import type {Process} from './kernel.js';
import type {CallPlan} from './plan.js';
import {Program, type Surroundings} from './program.js';
import {PROTOCOLS, type ProtocolName} from './protocols.js';

/** It has to exist, and is never started. */
const PROGRAM = process.execPath;
export const CALL_VARIABLE = 'SIMULATED_CALL';
const PROTOCOL_VARIABLE = 'SIMULATED_PROTOCOL';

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
  /** A program was started while a process of an earlier stage was alive. */
  hasOverlap?: boolean;
};

export class Caller {
  readonly plan: CallPlan;
  readonly seen: Seen = {outcomeEvents: 0, heard: [], agents: [], hasPassedCheck: false, living: [], abortListeners: 0};
  /** The bridge's id of the call. */
  id = '';
  /** The process that hosts it. */
  host: Host | undefined;
  readonly folder: Folder;
  readonly #around: Surroundings;

  constructor(plan: CallPlan, around: Surroundings) {
    this.plan = plan;
    this.#around = around;
    this.folder = new Folder(plan.files, around.time);
  }

  /** The real ones, under the call's name. They find no file when they look. */
  get providers(): Provider[] {
    const {id, protocol, fallback} = this.plan;
    return [protocol, ...(fallback ? [fallback] : [])].map((each, index) => {
      const env = {[CALL_VARIABLE]: id, [PROTOCOL_VARIABLE]: each};
      const real = PROTOCOLS[each].provider({bin: PROGRAM, env, inheritEnv: false});
      const connect: Provider['connect'] = (channel, setup) =>
        real.connect({...channel, lookUp: async () => undefined}, setup);
      const madeBy = {command: real.command, connect, options: {}};
      return {...real, name: index === 0 ? id : `${id}-fallback`, connect, madeBy};
    });
  }

  /** `repository` is a folder that passes for one. */
  requestIn(repository: string): CallRequest {
    const {request, id, check, approver, fallback, files} = this.plan;
    return {
      ...request,
      ...(check && {check: id, checkPermissions: 'full' as const}),
      ...(approver && {onApproval: () => this.#approve(), approvalMs: 1000}),
      ...(fallback && {fallback: [`${id}-fallback`]}),
      ...(files?.isCopy ? {worktree: true, cwd: repository} : {cwd: '/', changes: files !== undefined}),
      provider: id,
      prompt: 'Work.',
      startupMs: 2000,
    };
  }

  async call(bridge: Bridge, host: Host, repository: string): Promise<void> {
    await sleep(host.parts.clock, this.plan.startMs);
    const stop = new AbortController();
    this.host = host;
    const call = bridge.start({...this.requestIn(repository), signal: stop.signal});
    await this.follow(call, host, () => stop.abort());
    if (host.crashedAt === undefined) this.seen.abortListeners = getEventListeners(stop.signal, 'abort').length;
  }

  /** For a call that has just begun in that host. */
  async follow(call: Call, host: Host, stop: () => void): Promise<void> {
    const {plan, seen} = this;
    const {time, kernel} = this.#around;
    const {clock} = host.parts;
    seen.acceptedAt = time.now();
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
      stop();
    };
    const callOff = plan.cancelMs === undefined ? undefined : clock.after(plan.cancelMs, cancel);
    const outcome = await call.outcome;
    callOff?.();
    call.cancel();
    if (host.crashedAt !== undefined) return;
    Object.assign(seen, {outcome, settledAt: time.now(), living: kernel.livingOf(plan.id)});
  }

  launch({file, args, env, token}: Launch, parent: number): Program | Promise<string> {
    const {id, scripts, request} = this.plan;
    const {agents, acceptedAt = 0} = this.seen;
    const traits = {owner: id, marks: [token], parent};
    this.seen.hasOverlap ||= this.#around.kernel.livingOf(id).length > 0;
    if (file !== PROGRAM) return this.#check(new Program(this.#around, traits));
    const script = scripts[agents.length] ?? scripts.at(-1) ?? scripts[0];
    this.seen.heard = [];
    this.seen.hasPassedCheck = false;
    if (script.start === 'cannot-spawn') {
      agents.push({said: ''});
      return Promise.resolve('EAGAIN');
    }
    const program = new Program(this.#around, {...traits, nature: script.nature});
    const speaker = PROTOCOLS[env[PROTOCOL_VARIABLE] as ProtocolName].speaker(args);
    const part = {script, speaker, deadline: acceptedAt + request.timeoutMs, write: () => this.folder.write('agent')};
    agents.push(playAgent(program, part, this.#around));
    return program;
  }

  #check(program: Program): Program {
    const {ends, ms = 0, children = []} = this.plan.check ?? {};
    program.fork(children);
    this.folder.write('check');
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
