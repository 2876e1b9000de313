import {
  asObject,
  asObjects,
  asString,
  type Channel,
  type Frame,
  type Inspection,
  type Session,
  type Setup,
  type Usage,
} from '../../src/provider.js';
import {Activity} from './activity.js';
import {Ceiling} from './ceiling.js';
import {Control} from './control.js';
import {resultFailureOf, retryReportOf} from './failures.js';
import {Messages} from './messages.js';
import {detailOf, kindOf} from './tools.js';
import {addUsage} from './usage.js';

/** One prompt, with its steers, in one `claude` process. */
export class ClaudeSession implements Session {
  readonly #channel: Channel;
  readonly #setup: Setup;
  readonly #control: Control;
  readonly #ceiling: Ceiling;
  readonly #messages: Messages;
  readonly #activity = new Activity();
  readonly #challenges = new Set<unknown>();
  /** The challenge that Claude Code has not yet taken from its queue. */
  #queuedChallenge: string | undefined;
  /** The challenge that was sent to abort a stalled response, until the result of that abort. */
  #abortingChallenge: string | undefined;
  /** The prompt and the steers that no result has named yet. */
  readonly #unanswered = new Set<unknown>();
  /** Tool uses whose denial, if any, is in the outcome already. */
  readonly #judged = new Set<unknown>();
  #greeting: Frame = {};
  #usage: Usage | undefined;

  constructor(channel: Channel, setup: Setup) {
    this.#channel = channel;
    this.#setup = setup;
    this.#control = new Control(channel, request => this.#answer(request));
    this.#ceiling = new Ceiling(channel, setup);
    this.#messages = new Messages(channel, setup.cwd);
  }

  receive(frame: Frame): void {
    if (frame.type === 'control_response') this.#control.replied(frame);
    else if (frame.type === 'control_request') this.#control.asked(frame);
    else if (frame.type === 'result') this.#result(frame);
    else if (this.#unanswered.size > 0) this.#progress(frame);
  }

  async handshake(): Promise<void> {
    const {instructions, schema} = this.#setup;
    this.#greeting = await this.#control.request('initialize', {
      hooks: this.#ceiling.hooks,
      jsonSchema: schema,
      appendSystemPrompt: instructions,
      // A resumed session would keep the instructions of its first call.
      ...(instructions !== undefined && {systemPromptSnapshot: false}),
    });
    await this.#ceiling.establish(this.#control, this.#greeting);
  }

  /** A refusal is an answer too. */
  ping(): Promise<unknown> {
    return this.#control.request('mcp_status').catch(() => undefined);
  }

  start(prompt: string): void {
    this.#send(prompt);
  }

  steer(text: string, isChallenge = false): void {
    if (isChallenge) this.#challenge(text);
    else this.#send(text);
  }

  interrupt(): Promise<Frame> {
    this.#abortingChallenge = undefined;
    return this.#control.request('interrupt', {cancel_queued: true});
  }

  /** The end of stdin alone leaves its tools running. */
  leave(): void {
    this.#control.request('end_session').catch(() => undefined);
  }

  async inspect(): Promise<Inspection> {
    const version = asString(this.#greeting.claude_code_version);
    const {apiProvider, email, subscriptionType, tokenSource, apiKeySource} = asObject(this.#greeting.account);
    const loggedIn = [email, subscriptionType, tokenSource, apiKeySource].some(source => source && source !== 'none');
    // It does not look at a cloud's credentials before the first request.
    return {...(version && {version}), ...((loggedIn || apiProvider === 'firstParty') && {loggedIn})};
  }

  #send(content: string, fields: Frame = {}): string {
    const uuid = this.#channel.nextId();
    this.#unanswered.add(uuid);
    // With `client_composed`, a leading `/clear` or an `@file` stays text.
    const message = {role: 'user', content};
    this.#channel.send({type: 'user', uuid, client_composed: true, parent_tool_use_id: null, message, ...fields});
    return uuid;
  }

  /** A plain steer would wait behind a stalled stream for ever. `now` gets through, but aborts whatever is running. */
  #challenge(text: string): void {
    const mayAbort = !this.#messages.hasOpenTool && !this.#activity.isAbsorbed;
    if (!mayAbort && this.#queuedChallenge) return;
    const uuid = this.#send(text, mayAbort ? {priority: 'now'} : {});
    this.#challenges.add(uuid);
    if (mayAbort) this.#abortingChallenge = uuid;
    else this.#queuedChallenge = uuid;
  }

  #progress(frame: Frame): void {
    if (this.#activity.isProgress(frame)) this.#channel.report({type: 'progress'});
    if (frame.command_uuid === this.#queuedChallenge && frame.state !== 'queued') this.#queuedChallenge = undefined;
    if (frame.type === 'stream_event') this.#messages.streamEvent(frame);
    else if (frame.type === 'assistant') this.#messages.assistant(frame);
    else if (frame.type === 'user') this.#messages.user(frame);
    else if (frame.type === 'system' && frame.subtype === 'api_retry') this.#channel.report(retryReportOf(frame));
    else if (frame.type === 'system' && frame.subtype === 'init') {
      const sessionId = asString(frame.session_id);
      if (sessionId) this.#channel.report({type: 'session', sessionId});
      this.#channel.report({type: 'started'});
    }
  }

  #answer(request: Frame): Frame | Promise<Frame> | undefined {
    if (request.subtype === 'hook_callback') return this.#ceiling.judge(asObject(request.input));
    if (request.subtype === 'can_use_tool') return this.#permit(request);
    return request.subtype === 'elicitation' ? {action: 'decline'} : undefined;
  }

  async #permit(request: Frame): Promise<Frame> {
    const {permissions} = this.#setup;
    const tool = asString(request.tool_name);
    const input = asObject(request.input);
    this.#judged.add(request.tool_use_id);
    const approval = {tool, kind: kindOf(tool), detail: detailOf(tool, input), input};
    return permissions === 'full' || (await this.#channel.approve(approval))
      ? {behavior: 'allow', updatedInput: input}
      : {behavior: 'deny', message: `The host denied this: it is beyond the permission level ${permissions}.`};
  }

  #result(result: Frame): void {
    const named = [result.user_message_uuid, result.user_message_uuids].flat().filter(Boolean);
    const isOurs = named.filter(uuid => this.#unanswered.delete(uuid)).length > 0;
    const failure = resultFailureOf(result, this.#messages.apiError);
    if (!isOurs) {
      // A failed start names no message. Nor does a background task, but that has an origin.
      if (failure && named.length === 0 && !result.origin) this.#channel.report(failure);
      return;
    }
    this.#usage = addUsage(this.#usage, result);
    this.#channel.report({type: 'usage', usage: this.#usage});
    this.#listDenials(result);
    const wasCutShort = failure?.reason === 'interrupted' && this.#unanswered.has(this.#abortingChallenge);
    this.#abortingChallenge = undefined;
    const {text, isWhole} = this.#messages.takeLatest();
    // A steer that came too late for this result gets one of its own. A challenge's is not worth waiting for.
    const isLast = [...this.#unanswered].every(uuid => this.#challenges.has(uuid));
    if (!wasCutShort) {
      if (failure) this.#channel.report(failure);
      else if (isLast) this.#complete(result);
      else this.#messages.cutShort = '';
    } else if (isWhole && text && isLast && !this.#setup.schema) this.#complete({result: text});
    else this.#messages.cutShort = this.#messages.withCutShort(text);
  }

  /** Those that Claude Code made without asking, by a deny rule. */
  #listDenials(result: Frame): void {
    for (const {tool_name, tool_use_id, tool_input} of asObjects(result.permission_denials)) {
      if (this.#judged.has(tool_use_id)) continue;
      this.#judged.add(tool_use_id);
      const tool = asString(tool_name);
      this.#channel.report({type: 'denial', tool, detail: detailOf(tool, asObject(tool_input))});
    }
  }

  #complete({result, structured_output: structured}: Frame): void {
    const text = structured === undefined ? this.#messages.withCutShort(asString(result)) : JSON.stringify(structured);
    if (text) this.#channel.report({type: 'answer', text});
    if (this.#setup.schema && structured === undefined) {
      const message = 'Claude Code ended the turn without the structured output that the schema asks for.';
      this.#channel.report({type: 'failed', code: 'OUTPUT_INVALID', message});
    } else {
      this.#channel.report({type: 'completed'});
    }
  }
}
