import {asNumber, asObject, asObjects, asString, type Frame, type Setup} from '../../../src/provider.js';
import {couldNotConnect, metUntrustedCertificate} from '../../claude-connection.js';
import {claudeSandboxOf} from '../../claude-settings.js';
import {type Cause, type Failure, retryAtOf} from '../../failure.js';
import {entryOf} from '../../tables.js';
import {CAUSES, causeOf} from '../failures.js';
import type {Update} from '../protocol.js';
import type {Dialect, Listener, TurnParts} from './dialect.js';
import {routeOfClaude} from './routes.js';

/** Claude Code's own endings that the adapter passes on as `end_turn`, or as an error with no name. */
const ENDINGS: Record<string, Cause> = {
  hook_stopped: CAUSES.hook,
  stop_hook_prevented: CAUSES.hook,
  blocked_by_hook: CAUSES.hook,
  prompt_too_long: CAUSES.budget,
  blocking_limit: CAUSES.budget,
  max_turns: CAUSES.budget,
  budget_exhausted: CAUSES.budget,
  five_hour_line_reached: CAUSES.quota,
  tool_deferred: CAUSES.hook,
  tool_deferred_unavailable: CAUSES.other,
  conversation_ended: CAUSES.other,
};

const OWN_TURN = 'claude-turn';

export const claudeAgentAcp: Dialect = {
  countsEachPrompt: true,
  sessionMeta: setup => ({
    claudeCode: {
      emitRawSDKMessages: [
        {type: 'result'},
        {type: 'assistant'},
        {type: 'rate_limit_event'},
        ...['api_retry', 'hook_started', 'task_started', 'task_notification'].map(subtype => ({
          type: 'system',
          subtype,
        })),
      ],
      options: {
        // Each promises to come back after the turn, when the call is over.
        disallowedTools: ['ScheduleWakeup', 'CronCreate', 'Workflow'],
        // An `@path` stays text. This can be set only for the whole session, before the prompt is known.
        verbatimPrompts: true,
        includeHookEvents: true,
        // Each suggestion is a further request to the model, and nobody reads it.
        promptSuggestions: false,
        ...(setup.heldBy === 'agent' && {settings: holdingItself(setup)}),
      },
    },
  }),
  route: routeOfClaude,
  listen: parts => new RawMessages(parts),
};

/** Where the bridge's sandbox is not around it, its own holds the commands. An ask rule outranks the user's allow rules. */
function holdingItself(setup: Setup): Frame {
  return {
    sandbox: {...claudeSandboxOf(setup), allowUnsandboxedCommands: false, failIfUnavailable: true},
    permissions: {ask: ['Edit', 'Write', 'NotebookEdit']},
  };
}

/** Reads the messages of Claude Code that `sessionMeta` asks for. */
class RawMessages implements Listener {
  readonly #parts: TurnParts;
  readonly #usages: Frame[] = [];
  #ending = '';
  /** The newest result, if it is an error. */
  #error: Frame = {};
  /** The id of a message whose text is being streamed, until Claude Code gives that block whole. */
  #streaming: unknown;
  /** The id of a message that was not streamed. Its text comes after the message. */
  #unstreamed: unknown;
  /** A usage limit that refuses requests. */
  #limit: {retryAt?: string} | undefined;

  constructor(parts: TurnParts) {
    this.#parts = parts;
  }

  translate(update: Update): Update {
    const {sessionUpdate, messageId} = update;
    if (sessionUpdate === 'agent_message_chunk' && messageId !== this.#unstreamed) this.#streaming = messageId;
    return update;
  }

  hear(method: string, params: Frame): void {
    if (method !== '_claude/sdkMessage') return;
    const message = asObject(params.message);
    const task = `task:${asString(message.task_id)}`;
    switch (message.type === 'system' ? message.subtype : message.type) {
      case 'result': {
        const endings = [asObject(message.prompt_ending).kind, message.terminal_reason].map(asString);
        this.#ending = endings.find(name => entryOf(ENDINGS, name)) ?? '';
        this.#error = message.is_error ? message : {};
        this.#count(message);
        this.#parts.later.end(OWN_TURN);
        this.#parts.answer.turnEnded();
        break;
      }
      case 'assistant':
        if (!message.parent_tool_use_id) this.#takeBlock(asObject(message.message));
        break;
      case 'hook_started':
        if (message.hook_event === 'Stop') this.#parts.answer.finished();
        break;
      case 'rate_limit_event': {
        const {status, resetsAt, isUsingOverage} = asObject(message.rate_limit_info);
        this.#limit = status === 'rejected' && isUsingOverage !== true ? retryAtOf(resetsAt) : undefined;
        break;
      }
      case 'api_retry':
        this.#dropCutText();
        this.#retrying(message);
        break;
      case 'task_started':
        // The adapter itself waits for sub-agents. A command may be a server, which never ends.
        if (message.task_type !== 'local_agent') this.#parts.later.set(task, asString(message.description), 'loose');
        break;
      case 'task_notification':
        this.#parts.later.end(task);
        // If its turn is over, Claude Code begins another to read the result.
        if (message.status === 'completed') this.#parts.later.set(OWN_TURN, 'its reply to a finished task', 'loose');
        break;
    }
  }

  explain(): Promise<Failure | undefined> | undefined {
    return couldNotConnect(this.#error) ? this.#parts.connection?.explain() : undefined;
  }

  judge(failure: Failure | undefined): Failure | undefined {
    if (failure?.code === 'RATE_LIMITED' && this.#limit) return {...failure, ...CAUSES.quota, ...this.#limit};
    const words = asString(this.#error.result);
    if (metUntrustedCertificate(this.#error)) return {type: 'failed', ...CAUSES.connection, message: words};
    // The adapter gives any 403 as a missing login, and drops the service's words.
    const isSpent = failure?.code === 'AUTH_FAILED' && causeOf(words) === CAUSES.quota;
    if (isSpent) return {type: 'failed', ...CAUSES.quota, message: words};
    const cause = entryOf(ENDINGS, this.#ending);
    if (!cause || failure?.reason !== undefined) return failure;
    const fix = cause === CAUSES.hook ? 'See the hooks in its settings.' : 'Resume the session to go on.';
    const message = failure?.message ?? `Claude Code stopped before it had finished (${this.#ending}). ${fix}`;
    return {type: 'failed', ...cause, message};
  }

  /** After a broken stream, Claude Code asks again without streaming, and sends no notice of that. */
  #takeBlock({id, content}: Frame): void {
    if (id === this.#streaming) this.#streaming = undefined;
    else if (asObjects(content).some(({type}) => type === 'text')) this.#unstreamed = id;
    this.#dropCutText();
  }

  #dropCutText(): void {
    if (this.#streaming !== undefined) this.#parts.answer.retract();
    this.#streaming = undefined;
  }

  /** The adapter's own figures leave out the sub-agents, and the turns that their results bring. */
  #count({model_usage_since_last_result: byModel, subagent_stats}: Frame): void {
    for (const usage of asObjects(Object.values(asObject(byModel)))) {
      const cachedReadTokens = asNumber(usage.cacheReadInputTokens);
      const inputTokens = asNumber(usage.inputTokens) + cachedReadTokens + asNumber(usage.cacheCreationInputTokens);
      this.#usages.push({inputTokens, cachedReadTokens, outputTokens: usage.outputTokens});
    }
    if (this.#usages.length > 0 && asObject(subagent_stats).spawned) this.#parts.meter.countAll(this.#usages);
  }

  /** A retry is a notice, unless it cannot help: Claude Code would go on for minutes or hours. */
  #retrying({error_status, error, attempt, usage_limit, retry_delay_ms}: Frame): void {
    const {channel, connection} = this.#parts;
    if (error_status) connection?.reached();
    else connection?.failed();
    const cause = `${error_status ? `HTTP ${asNumber(error_status)}` : 'no response'} (${asString(error)})`;
    // The first retry may come with a refreshed token.
    if (error_status === 401 && asNumber(attempt) > 1) {
      const message = `The agent needs a login: ${cause}. Log in with the agent itself.`;
      channel.report({type: 'failed', ...CAUSES.login, message});
    } else if (usage_limit) {
      const message = `The usage limit is reached: ${cause}.`;
      channel.report({type: 'failed', ...CAUSES.quota, message, ...retryAtOf(asObject(usage_limit).resets_at)});
    } else {
      channel.report({
        type: 'retrying',
        message: cause,
        status: asNumber(error_status) || undefined,
        waitMs: asNumber(retry_delay_ms),
      });
    }
  }
}
