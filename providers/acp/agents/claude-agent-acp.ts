import {asNumber, asObject, asObjects, asString, type Frame} from '../../../src/provider.js';
import {type Cause, type Failure, retryAtOf} from '../../failure.js';
import {entryOf} from '../../tables.js';
import {CAUSES} from '../failures.js';
import type {Dialect, Listener, TurnParts} from './dialect.js';

/** Claude Code's own endings that the adapter passes on as `end_turn`, or as an error with no name. */
const ENDINGS: Record<string, Cause> = {
  hook_stopped: CAUSES.hook,
  stop_hook_prevented: CAUSES.hook,
  blocked_by_hook: CAUSES.hook,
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
  sessionMeta: {
    claudeCode: {
      emitRawSDKMessages: [
        {type: 'result'},
        {type: 'rate_limit_event'},
        ...['api_retry', 'task_started', 'task_notification'].map(subtype => ({type: 'system', subtype})),
      ],
      // Each promises to come back after the turn, when the call is over.
      options: {disallowedTools: ['ScheduleWakeup', 'CronCreate', 'Workflow']},
    },
  },
  listen: parts => new RawMessages(parts),
};

/** Reads the messages of Claude Code that `sessionMeta` asks for. */
class RawMessages implements Listener {
  readonly #parts: TurnParts;
  readonly #usages: Frame[] = [];
  #ending = '';
  /** A usage limit that refuses requests. */
  #limit: {retryAt?: string} | undefined;

  constructor(parts: TurnParts) {
    this.#parts = parts;
  }

  hear(method: string, params: Frame): void {
    if (method !== '_claude/sdkMessage') return;
    const message = asObject(params.message);
    const task = `task:${asString(message.task_id)}`;
    switch (message.type === 'system' ? message.subtype : message.type) {
      case 'result': {
        const endings = [asObject(message.prompt_ending).kind, message.terminal_reason].map(asString);
        this.#ending = endings.find(name => entryOf(ENDINGS, name)) ?? '';
        this.#count(message);
        this.#parts.later.end(OWN_TURN);
        break;
      }
      case 'rate_limit_event': {
        const {status, resetsAt, isUsingOverage} = asObject(message.rate_limit_info);
        this.#limit = status === 'rejected' && isUsingOverage !== true ? retryAtOf(resetsAt) : undefined;
        break;
      }
      case 'api_retry':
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

  judge(failure: Failure | undefined): Failure | undefined {
    if (failure?.code === 'RATE_LIMITED' && this.#limit) return {...failure, ...CAUSES.quota, ...this.#limit};
    const cause = entryOf(ENDINGS, this.#ending);
    if (!cause || failure?.reason !== undefined) return failure;
    const fix = cause === CAUSES.hook ? 'See the hooks in its settings.' : 'Resume the session to go on.';
    const message = failure?.message ?? `Claude Code stopped before it had finished (${this.#ending}). ${fix}`;
    return {type: 'failed', ...cause, message};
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
    const {channel} = this.#parts;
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
