import type {SDKRateLimitEvent} from '@anthropic-ai/claude-agent-sdk';
import {asObject, asObjects, asString, type Channel, type Frame, type Setup} from '../../src/provider.js';
import type {ConnectionWatch} from '../connection.js';
import {entryOf} from '../tables.js';
import {type Clues, retryReportOf} from './failures.js';
import {asStrings, type Fields, type MessageKind, type Retry, type SystemMessage} from './frames.js';
import {lostPicturesIn} from './pictures.js';

/** `turn`: the session follows it. `none`: it changes nothing in the outcome. */
type Meaning = 'turn' | 'none' | ((frame: Frame) => void);

/** Decides what each of Claude Code's messages means, and handles those that are about the turn without being part of it. */
export class Notices {
  readonly #channel: Channel;
  readonly #setup: Setup;
  readonly #connection: ConnectionWatch;
  /** Background tasks that are running, by their description. */
  #tasks: string[] = [];
  #fallback: {from: string; to: string; trigger: string} | undefined;
  clues: Omit<Clues, 'apiError'> = {limit: {}, hookWords: undefined};

  readonly #meanings: Record<string, Meaning> = {
    assistant: 'turn',
    user: 'turn',
    stream_event: 'turn',
    result: 'turn',
    status: 'turn',
    compact_boundary: 'turn',
    thinking_tokens: 'turn',
    init: frame => this.#started(frame),
    api_retry: frame => this.#retried(frame),
    rate_limit_event: frame => this.#limited(frame),
    informational: frame => this.#informed(frame),
    hook_response: frame => this.#hookEnded(frame),
    model_fallback: frame => this.#fellBack(frame),
    model_refusal_fallback: frame => this.#fellBack(frame),
    background_tasks_changed: frame => this.#tasksChanged(frame),
    session_writes_lost: frame => this.#lostWrites(frame),
    // The result says the same.
    model_refusal_no_fallback: 'none',
    permission_denied: 'none',
    local_command_output: 'none',
    auth_status: 'none',
    // A task in the foreground is a tool, and `background_tasks_changed` lists the others.
    task_started: 'none',
    task_progress: 'none',
    task_updated: 'none',
    task_notification: 'none',
    // For a display.
    tool_progress: 'none',
    tool_use_summary: 'none',
    hook_started: 'none',
    hook_progress: 'none',
    notification: 'none',
    prompt_suggestion: 'none',
    memory_recall: 'none',
    commands_changed: 'none',
    session_state_changed: 'none',
    control_request_progress: 'none',
    elicitation_complete: 'none',
    // One that fails is among the `plugin_errors` of `init`.
    plugin_install: 'none',
    // Of features that we never turn on: `/clear`, cloud workers and mirrored sessions.
    conversation_reset: 'none',
    worker_shutting_down: 'none',
    files_persisted: 'none',
    mirror_error: 'none',
  } satisfies Record<MessageKind | 'model_fallback', Meaning>;

  constructor(channel: Channel, setup: Setup, connection: ConnectionWatch) {
    this.#setup = setup;
    this.#connection = connection;
    this.#channel = channel;
  }

  receive(frame: Frame): void {
    const meaning = entryOf(this.#meanings, frame.type === 'system' ? frame.subtype : frame.type);
    if (typeof meaning === 'function') meaning(frame);
    if (frame.type === 'stream_event') this.#connection.reached();
    for (const message of lostPicturesIn(frame, this.#setup)) this.#warn(message);
  }

  get hasBackgroundWork(): boolean {
    return this.#tasks.length > 0;
  }

  /** Call it when the turn completes. */
  conclude(): void {
    if (this.#fallback) {
      const {from, to, trigger} = this.#fallback;
      this.#warn(`Claude Code fell back from ${from} to ${to} (${trigger}). If the model matters, run the task again.`);
    }
    // Background tasks are off, but the user's settings can turn them on again.
    if (this.#tasks.length === 0) return;
    this.#warn(
      `Claude Code ended its turn with work in the background, which was cut off: ${this.#tasks.join('; ')}. ` +
        'Leave CLAUDE_CODE_DISABLE_BACKGROUND_TASKS at 1, so that it waits for such work.',
    );
  }

  #started({session_id, mcp_servers, plugin_errors}: SystemMessage<'init'>): void {
    this.clues.hookWords = undefined;
    const sessionId = asString(session_id);
    if (sessionId) this.#channel.report({type: 'session', sessionId});
    this.#channel.report({type: 'started'});
    // The handshake tells how these fared.
    const given: unknown[] = Object.keys(this.#setup.mcpServers ?? {});
    for (const {name} of asObjects(mcp_servers).filter(
      ({status, name}) => status === 'failed' && !given.includes(name),
    )) {
      this.#warn(
        `The MCP server "${asString(name)}" failed to start, so its tools were missing. Check it with "claude mcp list".`,
      );
    }
    for (const {plugin} of asObjects(plugin_errors)) {
      this.#warn(`The plugin "${asString(plugin)}" did not load whole. Check it with "claude plugin list".`);
    }
  }

  #retried(retry: Retry): void {
    this.#channel.report(retryReportOf(retry));
    if (retry.error_status) this.#connection.reached();
    else this.#connection.failed();
  }

  #limited({rate_limit_info}: Fields<SDKRateLimitEvent>): void {
    this.clues.limit = asObject(rate_limit_info);
  }

  #informed(notice: SystemMessage<'informational', 'prompt_submit_outcome'>): void {
    const content = asString(notice.content);
    if (notice.prevent_continuation === true) {
      // The content ends with a copy of the prompt.
      const [words = ''] = content.split('\n\nOriginal prompt:');
      this.clues.hookWords = (asString(asObject(notice.prompt_submit_outcome).reason) || words).trim();
    } else if (notice.level === 'warning' && content) {
      this.#warn(`Claude Code warns: ${content.slice(0, 500)}`);
    }
  }

  #hookEnded({stdout}: SystemMessage<'hook_response'>): void {
    try {
      const output = asObject(JSON.parse(asString(stdout)));
      if (output.continue === false) this.clues.hookWords = asString(output.stopReason);
    } catch {
      // Only JSON can stop a turn.
    }
  }

  #fellBack({original_model, fallback_model, trigger}: SystemMessage<'model_refusal_fallback'>): void {
    const from = this.#fallback?.from ?? asString(original_model);
    this.#fallback = {from, to: asString(fallback_model), trigger: asString(trigger)};
  }

  #tasksChanged({tasks}: SystemMessage<'background_tasks_changed'>): void {
    const running = asObjects(tasks).filter(({ambient}) => ambient !== true);
    this.#tasks = running.map(
      ({description, task_type}) => `${asString(description).slice(0, 200)} (${asString(task_type)})`,
    );
  }

  #lostWrites({error_code, lost}: SystemMessage<'session_writes_lost'>): void {
    if (!asStrings(lost).includes('transcript')) return;
    this.#warn(
      `Claude Code could not save this conversation (${asString(error_code)}), so a resume will lack part of it. Free some disk space.`,
    );
  }

  #warn(message: string): void {
    this.#channel.report({type: 'warning', message});
  }
}
