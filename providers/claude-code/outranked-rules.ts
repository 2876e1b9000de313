import {asObject, asString, type Frame} from '../../src/provider.js';
import type {ToolCall} from './frames.js';
import {mayConcern, parseRule} from './rules.js';

type ShellCall = {command: string; cwd: string};

/**
 * Outside the sandbox, each of the user's allow rules for commands is outranked by the same ask rule. That also makes
 * Claude Code ask about a command which it would have run with no rule at all, and this tells such a question from others.
 */
export class OutrankedRules {
  readonly rules: string[];
  /** The user's and the project's. */
  readonly #askRules: string[];
  /** The tool calls that our hook has left to Claude Code, by their id. */
  readonly #deferred = new Map<unknown, ShellCall>();

  constructor(allowRules: string[], askRules: string[]) {
    this.rules = allowRules.filter(rule => parseRule(rule).tool === 'Bash');
    this.#askRules = askRules;
  }

  deferred({tool_use_id, cwd}: ToolCall, command: string): void {
    if (this.rules.some(rule => mayConcern(rule, command)))
      this.#deferred.set(tool_use_id, {command, cwd: asString(cwd)});
  }

  /** The command of a `can_use_tool`, if no rule but these can have caused it. A deny rule has had its say before. */
  commandBehind(request: Frame): ShellCall | undefined {
    const call = this.#deferred.get(request.tool_use_id);
    this.#deferred.delete(request.tool_use_id);
    if (!call || call.command !== asObject(request.input).command) return undefined;
    const isForRule = request.decision_reason_type === 'rule' || request.decision_reason_type === 'subcommandResults';
    // Only a safety check sets the second field.
    if (!isForRule || request.classifier_approvable !== undefined) return undefined;
    // Which files a command reads cannot be told from its words.
    const mayAsk = (rule: string): boolean => parseRule(rule).tool === 'Read' || mayConcern(rule, call.command);
    return this.#askRules.some(mayAsk) ? undefined : call;
  }
}
