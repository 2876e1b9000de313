import {asObject, asString, type Channel, type Setup} from '../../src/provider.js';
import type {ConnectionWatch} from '../connection.js';
import {entryOf} from '../tables.js';
import type {Dialect, Listener, TurnParts} from './agents/dialect.js';
import {Answer} from './answer.js';
import {LaterWork} from './later-work.js';
import {LevelWatch} from './level-watch.js';
import {Meter, type Totals} from './meter.js';
import type {Mode} from './mode.js';
import {isAfterAnswer, type Notices} from './notices.js';
import {UPDATES, type Update} from './protocol.js';
import {Sessions} from './sessions.js';
import {configOption} from './settings.js';
import {isBookkeeping, titleOf} from './tool-fields.js';

/** What a turn has from its session. */
export type Context = {
  channel: Channel;
  setup: Setup;
  sessionId: string;
  dialect: Dialect;
  mode: Mode;
  notices: Notices;
  earlier: Totals;
  connection?: ConnectionWatch;
};

const QUOTE_LENGTH = 100;
const MAX_QUOTES = 5;

/** What the agent says and does in a turn. It only follows: the turn decides how that ends. */
export class Activity implements TurnParts {
  readonly channel: Channel;
  readonly setup: Setup;
  readonly notices: Notices;
  readonly connection: ConnectionWatch | undefined;
  readonly answer: Answer;
  readonly meter: Meter;
  readonly level: LevelWatch;
  readonly sessions: Sessions;
  readonly listener: Listener;
  readonly later = new LaterWork();
  readonly #context: Context;
  #hasUsedTool = false;

  constructor(context: Context) {
    const {channel, setup, sessionId, dialect, mode, notices} = context;
    this.#context = context;
    this.channel = channel;
    this.setup = setup;
    this.notices = notices;
    this.connection = context.connection;
    this.answer = new Answer(channel, setup.schema !== undefined);
    this.meter = new Meter(channel, dialect.countsEachPrompt === true, setup, context.earlier);
    this.level = new LevelWatch(channel, setup, mode);
    this.listener = dialect.listen?.(this) ?? {};
    this.sessions = new Sessions(sessionId, {
      channel,
      later: this.later,
      meter: this.meter,
      onToolEnd: run => {
        this.level.ran(run);
        this.meter.toolEnded();
        this.listener.toolEnded?.(run);
      },
    });
  }

  get isBlank(): boolean {
    return !this.#hasUsedTool && this.answer.lastMessage === '';
  }

  update(sessionId: string, heard: Update): void {
    const isOurs = sessionId === this.#context.sessionId;
    const update = isOurs && this.listener.translate ? this.listener.translate(heard) : heard;
    if (!update) return;
    const meaning = entryOf(UPDATES, update.sessionUpdate);
    if (meaning === 'tool' || meaning === 'text' || meaning === 'cost') this.connection?.reached();
    if (meaning === 'tool') this.#useTool(sessionId, update);
    else if (meaning === 'sub-agent') this.#delegate(update);
    else if (meaning === 'notice') this.#takeNotice(isOurs, update);
    else if (meaning === 'work' || (meaning === 'text' && !isOurs)) this.#progress(isOurs, update);
    else if (meaning === 'text') this.#say(update);
    else if (meaning === 'cost' && isOurs) this.meter.update(update);
    else if (meaning === 'mode' && isOurs) this.#changeMode(update);
  }

  /** Judges the tool calls that are still open. Call it when the turn ends, in whatever way. */
  cutOff(): void {
    for (const run of this.sessions.openTools) this.level.ran(run);
  }

  /** Warns of what the end of the call leaves undone. */
  nameUnfinished({withTools}: {withTools: boolean}): void {
    const tools = withTools ? this.sessions.openTools.filter(({call}) => !isBookkeeping(call)) : [];
    const titles = [...this.later.unfinished, ...tools.map(({call}) => titleOf(call) || 'a tool call')];
    this.later.clear();
    if (titles.length === 0) return;
    if (this.setup.staysAlive) this.channel.report({type: 'not-at-rest'});
    const quotes = titles.slice(0, MAX_QUOTES).map(title => `"${title.slice(0, QUOTE_LENGTH)}"`);
    const more = titles.length > MAX_QUOTES ? ` and ${titles.length - MAX_QUOTES} more` : '';
    const message = `The call ended with work unfinished: ${quotes.join(', ')}${more}. If the task needs it, resume the session and tell the agent to wait for it.`;
    this.channel.report({type: 'warning', message});
  }

  #say({messageId, content}: Update<'agent_message_chunk'>): void {
    const text = asString(asObject(content).text);
    if (text) this.notices.wentOn();
    this.answer.say(asString(messageId), text);
  }

  #takeNotice(isOurs: boolean, notice: Update<'notice'>): void {
    if (isOurs && isAfterAnswer(notice)) this.answer.finished();
    this.notices.take(notice);
  }

  #progress(isOurs: boolean, {sessionUpdate}: Update): void {
    if (isOurs && asString(sessionUpdate).startsWith('plan')) this.answer.paused();
    this.channel.report({type: 'progress'});
  }

  #useTool(sessionId: string, update: Update<'tool_call' | 'tool_call_update'>): void {
    const tools = this.sessions.toolsOf(sessionId);
    if (update.sessionUpdate === 'tool_call') tools.announce(update);
    if (sessionId === this.#context.sessionId && tools.isNew(update)) {
      this.#hasUsedTool = true;
      this.notices.wentOn();
      if (isBookkeeping(update)) this.answer.paused();
      else this.answer.worked();
    }
    tools.update(update);
  }

  #delegate(update: Update<'subagent_update'>): void {
    this.#hasUsedTool = true;
    const change = this.sessions.follow(update);
    if (change === 'began') this.answer.worked();
    else if (change === 'ended') this.answer.workedAside();
  }

  #changeMode({currentModeId, configOptions}: Update<'current_mode_update' | 'config_option_update'>): void {
    const {mode, setup} = this.#context;
    const id = asString(currentModeId) || (configOption(configOptions, 'mode')?.current ?? '');
    if (!mode.moved(id)) return;
    mode.restore().catch(() => {
      const message = `The agent left the level ${setup.permissions} for its mode "${id}", and refused to go back. Run it in a container, or raise --permissions.`;
      this.channel.report({type: 'failed', code: 'TURN_FAILED', message});
    });
  }
}
