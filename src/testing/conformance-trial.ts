import assert from 'node:assert/strict';
import {mkdtemp, realpath, rm} from 'node:fs/promises';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import type {Bridge} from '../bridge/api.js';
import {createBridge} from '../bridge/bridge.js';
import type {Call} from '../call/handle.js';
import type {Feature, Provider} from '../contract.js';
import type {CallEvent} from '../outcome/events.js';
import type {Outcome} from '../outcome/outcome.js';
import type {CallRequest} from '../request/request.js';

/** Each makes a prompt. Their arguments have no line break. */
export type ConformancePrompts = {
  /** The agent answers with exactly this text. */
  say(text: string): string;
  /** The agent streams this text and never finishes. */
  hold(text: string): string;
  /** The agent runs this shell command, then finishes. */
  run(command: string): string;
  /** The agent fails the turn. */
  fail(): string;
  /** The agent gives this JSON as its answer to a schema. Default: `say`. */
  sayJson?(json: string): string;
  /** As `run`, but under `workspace-write` the agent asks first. Needed for `approvals`. */
  askToRun?(command: string): string;
  /** The agent gives one answer in these two parts, in whatever way it splits one. */
  sayInParts?(first: string, second: string): string;
  /** A hook of the agent stops this prompt, under `full`. */
  blocked?(): string;
  /** The model's service refuses with a rate limit that will pass. */
  rateLimited?(): string;
  /** The agent hands this shell command to a sub-agent or to the background, and ends its turn. */
  leaveForLater?(command: string): string;
};

export type ConformanceSubject = {
  provider: Provider;
  prompts: ConformancePrompts;
  /** An edition's cases never change, and each edition adds to the one before. Default: 1. */
  edition?: 1 | 2;
  /** Every request that the agent's model has had, as JSON. Needed for `resume`, `steer`, `model` and `instructions`. */
  modelRequests?(): readonly unknown[];
  /** A model other than the default, for an agent that takes only names that it knows. */
  otherModel?: string;
  /** The deadline of each call. Default: 45 seconds. */
  timeoutMs?: number;
};

export type Check = {
  name: string;
  needs?: Feature;
  prompt?: keyof ConformancePrompts;
  run(trial: Trial): Promise<void>;
};
export type Watched = {call: Call; events: CallEvent[]};
type Extras = Omit<Partial<CallRequest>, 'provider' | 'prompt' | 'cwd'>;

/** One case's own bridge and empty folder. */
export class Trial {
  readonly prompts: ConformancePrompts;
  readonly otherModel: string | undefined;
  readonly cwd: string;
  readonly #subject: ConformanceSubject;
  readonly #bridge: Bridge;

  static async conduct(subject: ConformanceSubject, check: Check): Promise<void> {
    const cwd = await realpath(await mkdtemp(join(tmpdir(), 'conformance-')));
    let bridge: Bridge | undefined;
    try {
      bridge = createBridge({providers: [subject.provider], stateDir: false});
      await check.run(new Trial(subject, bridge, cwd));
    } finally {
      await bridge?.close();
      await rm(cwd, {recursive: true, force: true, maxRetries: 5});
    }
  }

  private constructor(subject: ConformanceSubject, bridge: Bridge, cwd: string) {
    this.prompts = subject.prompts;
    this.otherModel = subject.otherModel;
    this.cwd = cwd;
    this.#subject = subject;
    this.#bridge = bridge;
  }

  start(prompt: string, extras: Extras = {}): Watched {
    const {provider, timeoutMs = 45_000} = this.#subject;
    const call = this.#bridge.start({provider: provider.name, prompt, cwd: this.cwd, timeoutMs, ...extras});
    const events: CallEvent[] = [];
    call.on('event', event => events.push(event));
    return {call, events};
  }

  run(prompt: string, extras?: Extras): Promise<Outcome> {
    return this.start(prompt, extras).call.outcome;
  }

  async complete(prompt: string, extras?: Extras): Promise<Outcome> {
    const outcome = await this.run(prompt, extras);
    assertEnding(outcome, 'completed');
    return outcome;
  }

  /** Starts a turn that never finishes, and waits until `text` has been streamed. */
  async startHolding(text: string, extras?: Extras): Promise<Watched> {
    const watched = this.start(this.prompts.hold(text), extras);
    await until(watched, 'its text was streamed', () => streamed(watched.events).includes(text));
    return watched;
  }

  assertModelSaw(...texts: string[]): void {
    assert.ok(this.#subject.modelRequests, 'This case needs `modelRequests`. Pass it to conformance().');
    const requests = this.#subject.modelRequests().map(request => JSON.stringify(request));
    const isSeen = requests.some(request => texts.every(text => request.includes(text)));
    assert.ok(isSeen, `No request to the model held ${texts.join(' and ')}.`);
  }
}

export function streamed(events: CallEvent[]): string {
  return events.map(event => (event.type === 'text' ? event.text : '')).join('');
}

/** Polls, since some facts are files. The call's own deadline bounds the wait. */
export async function until({events}: Watched, what: string, isSo: () => boolean): Promise<void> {
  while (!isSo()) {
    const last = events.at(-1);
    if (last?.type === 'outcome') assert.fail(`The call ended before ${what}: ${summary(last.outcome)}`);
    await new Promise(resolve => setTimeout(resolve, 10));
  }
}

/** Also asserts that no process is left. */
export function assertEnding(outcome: Outcome, turn: Outcome['turn'], ...codes: string[]): void {
  const isExpected = outcome.turn === turn && (codes.length === 0 || codes.includes(outcome.error?.code ?? ''));
  assert.ok(isExpected, `Expected ${turn} ${codes.join(' or ')}, got ${summary(outcome)}`);
  assert.equal(outcome.process.range, 'empty', `Processes may be left: ${summary(outcome)}`);
}

function summary({turn, text, error, warnings}: Outcome): string {
  return JSON.stringify({turn, text, error, warnings});
}
