import {asString, type Channel, type Frame, type Setup} from '../../src/provider.js';
import {couldNotConnect} from '../claude-connection.js';
import type {ConnectionWatch} from '../connection.js';
import type {Failure} from '../failure.js';
import type {AdaptedSchema} from '../schema/index.js';
import {Activity} from './activity.js';
import {joined} from './answer.js';
import type {Approvals} from './approvals.js';
import {resultFailureOf} from './failures.js';
import type {AssistantMessage, Result} from './frames.js';
import {GivenAnswer} from './given-answer.js';
import {Notices} from './notices.js';
import {Prompts} from './prompts.js';
import {Speech} from './speech.js';
import {ToolUses} from './tool-uses.js';
import {UsageCount} from './usage.js';

/** One prompt with its steers, from the first frame to the verdict and the text that trails it. */
export class Turn {
  readonly prompts: Prompts;
  readonly tools: ToolUses;
  readonly #approvals: Approvals;
  readonly #channel: Channel;
  readonly #connection: ConnectionWatch;
  readonly #schema: AdaptedSchema | undefined;
  readonly #speech: Speech;
  readonly #notices: Notices;
  readonly #usage: UsageCount;
  readonly #activity = new Activity();
  hasSandbox = (): boolean => false;
  /** The last challenge that was sent to wait in the queue. */
  #queuedChallenge: string | undefined;
  /** The challenge that was sent to abort a stalled response, until the result of that abort. */
  #abortingChallenge: string | undefined;
  /** What the model had said when challenges cut it short. A tool makes that commentary. */
  #cutShort = '';
  #apiError = '';
  /** After `completed`, for as long as more text can still belong to the answer. */
  #given: GivenAnswer | undefined;

  constructor(
    channel: Channel,
    setup: Setup,
    schema: AdaptedSchema | undefined,
    approvals: Approvals,
    connection: ConnectionWatch,
  ) {
    this.#connection = connection;
    this.#approvals = approvals;
    this.#channel = channel;
    this.#schema = schema;
    this.prompts = new Prompts(channel);
    this.tools = new ToolUses(channel, setup);
    this.#speech = new Speech(channel);
    this.#notices = new Notices(channel, setup, connection);
    this.#usage = new UsageCount(setup.resume !== undefined);
  }

  receive(frame: Frame): void {
    if (frame.type === 'result') this.#result(frame);
    else if (this.prompts.isAnyUnanswered) this.#progress(frame);
    else this.#trail(frame);
  }

  /** A plain steer would wait behind a stalled stream for ever. `now` gets through, but aborts whatever is running. */
  challenge(text: string): void {
    const mayAbort = !this.tools.isAnyOpen && !this.#activity.isAbsorbed;
    if (mayAbort) this.#abortingChallenge = this.prompts.challenge(text, {priority: 'now'});
    else if (this.prompts.stateOf(this.#queuedChallenge) !== 'queued')
      this.#queuedChallenge = this.prompts.challenge(text, {});
  }

  interrupted(): void {
    this.#abortingChallenge = undefined;
  }

  #progress(frame: Frame): void {
    if (this.#activity.isProgress(frame)) this.#channel.report({type: 'progress'});
    this.prompts.receive(frame);
    this.#notices.receive(frame);
    const usage = this.#usage.streamed(frame);
    if (usage) this.#channel.report({type: 'usage', usage});
    this.#speech.receive(frame);
    if (frame.type === 'assistant') this.#assistant(frame);
    if (frame.type === 'user') this.tools.user(frame, this.hasSandbox());
  }

  #assistant(frame: AssistantMessage): void {
    if (!frame.parent_tool_use_id) this.#apiError = asString(frame.error);
    if (this.tools.assistant(frame)) this.#cutShort = '';
  }

  #result(result: Result): void {
    const failure = resultFailureOf(result, {...this.#notices.clues, apiError: this.#apiError});
    this.#given = undefined;
    if (!this.prompts.answeredBy(result)) {
      // A failed start names no message. Nor does a background task, but that has an origin.
      const isUnnamed = !result.user_message_uuid && !result.user_message_uuids && !result.origin;
      if (failure && isUnnamed) this.#channel.report(failure);
      this.#speech.forget();
      return;
    }
    this.#channel.report({type: 'usage', usage: this.#usage.add(result)});
    this.#approvals.listDenials(result);
    const wasCutShort = failure?.reason === 'interrupted' && this.prompts.stateOf(this.#abortingChallenge);
    this.#abortingChallenge = undefined;
    const {text, isWhole} = this.#speech;
    const isLast = !this.prompts.isAnyAwaited;
    if (!wasCutShort) {
      if (failure) this.#fail(failure, result);
      else if (isLast) this.#complete(result);
      else this.#cutShort = '';
    } else if (isWhole && text && isLast && !this.#schema) this.#complete({});
    else this.#cutShort = this.#withCutShort(text);
    if (!this.#given) this.#speech.forget();
  }

  #fail(failure: Failure, result: Result): void {
    if (!couldNotConnect(result)) this.#channel.report(failure);
    else void this.#connection.explain().then(explained => this.#channel.report(explained ?? failure));
  }

  #complete({result, structured_output: structured}: Result): void {
    const words = this.#withCutShort(this.#speech.conclude(asString(result)));
    const json = structured === undefined ? undefined : JSON.stringify(structured);
    const answer = json === undefined ? words : (this.#schema?.restore(json) ?? json);
    if (answer) this.#channel.report({type: 'answer', text: answer});
    this.#notices.conclude();
    const failure = this.tools.conclude();
    if (failure) {
      this.#channel.report(failure);
    } else if (this.#schema && json === undefined) {
      const message = 'Claude Code ended the turn without the structured output that the schema asks for.';
      this.#channel.report({type: 'failed', code: 'OUTPUT_INVALID', message});
    } else {
      if (this.prompts.isAnyUnanswered || this.#notices.hasBackgroundWork) this.#channel.report({type: 'not-at-rest'});
      this.#channel.report({type: 'completed'});
      if (json === undefined && !this.prompts.isAnyUnanswered) this.#given = new GivenAnswer(answer, this.#speech.text);
    }
  }

  #trail(frame: Frame): void {
    // Another turn, which is not ours.
    if (frame.subtype === 'init' || frame.type === 'user') this.#given = undefined;
    if (frame.subtype === 'init') this.#channel.report({type: 'not-at-rest'});
    if (!this.#given) return;
    this.#speech.receive(frame);
    const longer = this.#given.extend(this.#speech.text);
    if (longer !== undefined) this.#channel.report({type: 'answer', text: longer});
  }

  /** `text`, led by what was cut short unless it says that again. */
  #withCutShort(text: string): string {
    return text.includes(this.#cutShort) ? text : joined(this.#cutShort, text);
  }
}
