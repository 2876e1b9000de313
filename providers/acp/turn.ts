import type {PromptResponse, RequestPermissionRequest} from '@agentclientprotocol/sdk';
import {asObject, asString, type Frame} from '../../src/provider.js';
import type {Failure} from '../failure.js';
import {isHostTool} from '../host-tools.js';
import {Activity, type Context} from './activity.js';
import {stoppedShort} from './failures.js';
import type {Totals} from './meter.js';
import {approvalOf, CANCELLED, groundsOf, isGranted, optionFor} from './permissions.js';
import {goOnWithout} from './prompt.js';
import type {Unchecked, Update} from './protocol.js';
import {isBookkeeping} from './tool-fields.js';

const MAX_FOLLOW_UPS = 3;
const NO_MODEL: Failure = {
  type: 'failed',
  code: 'TURN_FAILED',
  message:
    'The agent ended its turn with no answer, no tool and no tokens, so no model did the task. A hook may have stopped the prompt. Run the agent by itself to see why.',
};

/** All that happens from our prompt to the verdict. */
export class Turn {
  readonly #context: Context;
  readonly #activity: Activity;
  /** What was denied since the last prompt. */
  readonly #denied: string[] = [];
  #followUps = 0;
  /** `waiting`: the agent has answered the prompt, and work that it started goes on. */
  #state: 'prompted' | 'waiting' | 'cancelled' | 'completed' | 'failed' = 'prompted';

  constructor(context: Context) {
    this.#context = context;
    this.#activity = new Activity(context);
  }

  get isBlank(): boolean {
    return this.#activity.isBlank;
  }

  get totals(): Totals {
    return this.#activity.meter.totals;
  }

  update(sessionId: string, update: Update): void {
    this.#activity.update(sessionId, update);
    // Some agents send their last words just after the reply to the prompt.
    if (this.#state === 'completed' && update.sessionUpdate === 'agent_message_chunk') this.#reportAnswer();
    this.#reviewLaterWork();
  }

  /** A notification or request that the protocol does not have. */
  hear(method: string, params: Frame): void {
    this.#activity.listener.hear?.(method, params);
    this.#reviewLaterWork();
  }

  async permit(question: Unchecked<RequestPermissionRequest>, withdrawn: AbortSignal): Promise<Frame> {
    const {sessionId, toolCall, options} = question;
    if (!this.#isOpen) return CANCELLED;
    const {channel, setup, mode, dialect} = this.#context;
    const session = asString(sessionId) || this.#context.sessionId;
    const tools = this.#activity.sessions.toolsOf(session);
    const call = tools.merged(asObject(toolCall));
    tools.asked(call);
    const request = approvalOf(call);
    const yes = optionFor('allow_once', options);
    if (!yes) channel.report({type: 'denial', tool: request.tool, detail: request.detail});
    const isOfHost = isHostTool(dialect.mcpNameOf?.(call) ?? asString(call.name), setup);
    const needsNoApproval = isOfHost || isGranted(call, setup, mode.isSandbox) || dialect.takesNotes?.(call);
    if (mode.isSandbox && !isOfHost) await this.#activity.level.askedToLeave(call);
    const isAllowed =
      yes && (needsNoApproval || (await channel.approve(request, groundsOf(call, setup, mode.isSandbox), withdrawn)));
    if (!this.#isOpen || withdrawn.aborted) return CANCELLED;
    if (isAllowed) {
      if (call.kind === 'switch_mode') mode.approveSwitch();
      return yes;
    }
    tools.refuse(call);
    if (session === this.#context.sessionId) {
      this.#denied.push(request.detail);
      if (!isBookkeeping(call)) this.#activity.answer.worked();
    }
    return optionFor('reject_once', options) ?? CANCELLED;
  }

  /** Takes the reply to a prompt. It ends the turn, or gives the next prompt. */
  conclude(reply: Unchecked<PromptResponse>): string | undefined {
    const {answer, meter, later, listener} = this.#activity;
    meter.countPrompt(reply);
    const reason = asString(reply.stopReason);
    if (!reason) throw new Error('The agent answered session/prompt without a stopReason.');
    const denied = this.#denied.splice(0);
    // Some agents can only refuse a tool by abandoning the prompt, but a denial must not end the turn.
    const endsAtDenial = reason === 'end_turn' && this.#context.dialect.stopsAtDenial && !answer.isFresh;
    const isAbandoned = this.#isOpen && denied.length > 0 && (reason === 'cancelled' || endsAtDenial);
    if (isAbandoned && this.#followUps++ < MAX_FOLLOW_UPS) {
      answer.worked();
      listener.prompted?.();
      return goOnWithout(denied);
    }
    answer.turnEnded();
    if (isAbandoned || reason !== 'end_turn') this.end(stoppedShort(isAbandoned ? 'cancelled' : reason));
    else if (later.isEmpty || !this.#isOpen) this.end();
    else this.#state = 'waiting';
    this.#reviewLaterWork();
    return undefined;
  }

  /** Nothing has begun in the moment since the last work ended. */
  probe(): void {
    if (this.#state === 'waiting' && !this.#activity.later.isRunning) this.end();
  }

  cancel(): void {
    const wasWaiting = this.#state === 'waiting';
    this.#state = 'cancelled';
    this.#activity.cutOff();
    this.#activity.nameUnfinished({withTools: false});
    // No prompt is open, so no reply will say that the agent has stopped.
    if (wasWaiting) this.end(stoppedShort('cancelled'));
  }

  /** The agent has answered the prompt with an error. */
  async refused(shown: Failure): Promise<void> {
    const explaining = this.#activity.listener.explain?.();
    this.end((explaining && (await explaining)) ?? shown);
  }

  /** Gives the verdict. `shown` is the failure that the protocol shows. */
  end(shown?: Failure): void {
    const {channel, mode, notices} = this.#context;
    const {listener, level, meter, isBlank} = this.#activity;
    const known = shown ?? notices.failure;
    const failure =
      listener.judge?.(known) ?? known ?? level.conclude() ?? (isBlank && meter.isZero ? NO_MODEL : undefined);
    this.#state = failure ? 'failed' : 'completed';
    this.#activity.cutOff();
    this.#activity.nameUnfinished({withTools: !failure});
    if (!failure) {
      mode.conclude();
      this.#reportAnswer();
    }
    channel.report(failure ?? {type: 'completed'});
  }

  get #isOpen(): boolean {
    return this.#state === 'prompted' || this.#state === 'waiting';
  }

  #reviewLaterWork(): void {
    // The end of a sub-agent may wake the agent. The call waits a moment for that, and then probes.
    if (this.#state === 'waiting' && !this.#activity.later.isRunning) this.#context.channel.report({type: 'idle'});
    if (this.#state === 'completed') this.#activity.nameUnfinished({withTools: false});
  }

  #reportAnswer(): void {
    const {text} = this.#activity.answer;
    if (text !== undefined) this.#context.channel.report({type: 'answer', text});
  }
}
