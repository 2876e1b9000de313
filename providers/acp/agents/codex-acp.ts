import {asObject, asString, type Frame} from '../../../src/provider.js';
import {codexAfterLeaving, codexHomeIn} from '../../codex-home.js';
import type {Failure} from '../../failure.js';
import type {Variables} from '../../home.js';
import {causeOf} from '../failures.js';
import type {Update} from '../protocol.js';
import type {Dialect, Listener, TurnParts} from './dialect.js';
import {routeOfCodex} from './routes.js';

const OWN_TURN = 'codex-turn';
const UNSHOWN_TOOL = 'codex-unshown-tool';
const NO_RESPONSE = /^Connection failed|error sending request/;
const SHOWS_TOOL = /^(?:tool_call|subagent_update|plan|compaction_update)/;
/** Codex loads a skill at `$name`, and a skill, plugin or app at a link such as `[@name](path)`. */
const MENTION_SIGNS = /\$(?=[\w:-])|\[@(?=[\w:-]+\])/g;

export const codexAcp: Dialect = {
  countsEachPrompt: true,
  givesNoCost: true,
  savesLogin: true,
  mentionSigns: MENTION_SIGNS,
  mcpNameOf({_meta, rawInput}) {
    const {server, tool} = asObject(rawInput);
    return asObject(_meta).is_mcp_tool_call === true ? `mcp__${asString(server)}__${asString(tool)}` : '';
  },
  // It passes the end of its input on to Codex, and never leaves by itself.
  afterLeaving: async (env, cwd) => ((await codexAfterLeaving(codexHomeIn(env), cwd)) === 'idles' ? 'idles' : 'waits'),
  route: routeOfCodex,
  listen: parts => new Thread(parts, true),
};

/** For an agent that may be a fork of codex-acp. */
export const maybeCodex: Dialect = {listen: parts => new Thread(parts, false)};

/**
 * Codex's login shell would replace the caller's PATH. The adapter takes Codex's settings only from this variable, which
 * is set before an agent has told its name. Other agents ignore it.
 */
export function withoutLoginShell({CODEX_CONFIG}: Variables): Variables {
  try {
    return {CODEX_CONFIG: JSON.stringify({allow_login_shell: false, ...asObject(JSON.parse(CODEX_CONFIG || '{}'))})};
  } catch {
    // The adapter says what is wrong with it.
    return {};
  }
}

/** Follows Codex's thread, whose status the adapter passes on. */
class Thread implements Listener {
  readonly #parts: TurnParts;
  readonly #isCodex: boolean;
  #status: 'unstarted' | 'active' | 'idle' | 'systemError' = 'unstarted';
  #hasShownTool = false;
  #responsesWithNoTool = 0;

  constructor(parts: TurnParts, isCodex: boolean) {
    this.#parts = parts;
    this.#isCodex = isCodex;
  }

  prompted(): void {
    this.#status = 'unstarted';
    this.#responsesWithNoTool = 0;
  }

  translate(update: Update): Update {
    const {threadStatus, error} = asObject(asObject(update._meta).codex);
    if (asObject(error).willRetry === true) this.#retrying(asObject(error));
    // The response is whole, so no retry takes it back.
    if (update.sessionUpdate === 'usage_update' && this.#isCodex) this.#parts.answer.paused();
    this.#changeStatus(asObject(threadStatus).type);
    if (this.#isCodex && this.#status === 'active') this.#countResponses(asString(update.sessionUpdate));
    return update;
  }

  /** The adapter gives most model errors as an ordinary answer, and marks them only by the status. */
  judge(failure: Failure | undefined): Failure | undefined {
    if (failure || this.#status !== 'systemError') return failure;
    const message = this.#parts.answer.lastMessage || 'The agent gave no reason.';
    return {type: 'failed', ...causeOf(message), message};
  }

  #retrying({message, additionalDetails}: Frame): void {
    const {channel, answer, connection} = this.#parts;
    const words = asString(additionalDetails) || asString(message);
    channel.report({type: 'retrying', message: words});
    answer.retract();
    if (NO_RESPONSE.test(words)) connection?.failed();
    else connection?.reached();
  }

  #changeStatus(status: unknown): void {
    const {answer, later} = this.#parts;
    if (status === 'active') {
      if (this.#status === 'idle') {
        later.set(OWN_TURN, 'a further turn that Codex began by itself', 'running');
        answer.worked();
      }
      this.#status = status;
    } else if (status === 'systemError' || (status === 'idle' && this.#status === 'active')) {
      later.end(OWN_TURN);
      if (status === 'systemError') answer.paused();
      else answer.turnEnded();
      this.#status = status;
    }
  }

  /**
   * The adapter does not show `create_goal`, after which Codex starts its next turn by itself. But each response of
   * the model brings a usage update, and only the last calls no tool. So a second one that shows none has hidden one.
   */
  #countResponses(kind: string): void {
    this.#hasShownTool ||= SHOWS_TOOL.test(kind);
    if (kind !== 'usage_update') return;
    if (!this.#hasShownTool && ++this.#responsesWithNoTool > 1) this.#parts.later.set(UNSHOWN_TOOL, '', 'ending');
    this.#hasShownTool = false;
  }
}
