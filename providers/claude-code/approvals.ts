import {dirname, resolve} from 'node:path';
import {isDeepStrictEqual} from 'node:util';
import {
  asObject,
  asObjects,
  asString,
  type Channel,
  type Frame,
  type Grounds,
  judgeByRules,
  type Setup,
} from '../../src/provider.js';
import {addDir, grantFor, grantToStayInside} from '../grants.js';
import {isHostTool} from '../host-tools.js';
import {OUTSIDE, particularsOf} from '../particulars.js';
import {isInside} from '../paths.js';
import type {Result} from './frames.js';
import type {Level} from './level.js';
import {beyondDetail, detailOf, kindOf, pathOf} from './tools.js';

const READERS = new Set(['Read', 'Glob', 'Grep']);

/** Puts to the call what lies beyond the level, and lists what Claude Code denied by itself. */
export class Approvals {
  readonly #channel: Channel;
  readonly #setup: Setup;
  /** There is none under `full`. */
  readonly #level: Level | undefined;
  /** The uses whose denial, if any, is in the outcome already. */
  readonly #judged = new Set<unknown>();
  /** The input of each use that our hook has had approved. An ask rule makes Claude Code ask about it again. */
  readonly #approvedInHook = new Map<unknown, Frame>();

  constructor(channel: Channel, setup: Setup, level: Level | undefined) {
    this.#channel = channel;
    this.#setup = setup;
    this.#level = level;
  }

  /** Answers `can_use_tool`. */
  async permit(request: Frame, withdrawn: AbortSignal): Promise<Frame> {
    const {tool_name, tool_use_id} = request;
    const input = asObject(request.input);
    const isSettled = isDeepStrictEqual(this.#approvedInHook.get(tool_use_id), input);
    this.#approvedInHook.delete(tool_use_id);
    const isCovered = isSettled || (await this.#level?.covers(request));
    const updatedInput = isCovered ? input : await this.#approve(asString(tool_name), input, tool_use_id, withdrawn);
    return updatedInput
      ? {behavior: 'allow', updatedInput}
      : {
          behavior: 'deny',
          message: `The host denied this: it is beyond the permission level ${this.#setup.permissions}.`,
        };
  }

  /** For our hook, where another hook could answer Claude Code's own question. */
  async settle(tool: string, input: Frame, id: unknown, withdrawn: AbortSignal): Promise<Frame | undefined> {
    const allowed = await this.#approve(tool, input, id, withdrawn);
    if (allowed) this.#approvedInHook.set(id, allowed);
    return allowed;
  }

  /** Those that Claude Code made without asking, by a deny rule. */
  listDenials({permission_denials}: Result): void {
    for (const {tool_name, tool_use_id, tool_input} of asObjects(permission_denials)) {
      if (this.#judged.has(tool_use_id)) continue;
      this.#judged.add(tool_use_id);
      const tool = asString(tool_name);
      this.#channel.report({type: 'denial', tool, detail: detailOf(tool, asObject(tool_input))});
    }
  }

  /** Gives the input with which the tool may run, if it may. */
  async #approve(tool: string, input: Frame, id: unknown, withdrawn: AbortSignal): Promise<Frame | undefined> {
    const level = this.#level;
    if (!level || isHostTool(tool, this.#setup)) return input;
    if (withdrawn.aborted) return undefined;
    this.#judged.add(id);
    // A hook may have answered in the host's place, and then the result lists its denial.
    withdrawn.addEventListener('abort', () => this.#judged.delete(id));
    const isContained = tool === 'Bash' && (await level.keepsToSandbox(input));
    const grounds = isContained ? {command: asString(input.command)} : groundsOf(tool, input, this.#setup);
    // Where nothing may be written, an approval is of use only outside the sandbox. A rule never lets a command out.
    const leaves =
      isContained && this.#setup.writablePaths?.length === 0 && !(await judgeByRules(grounds, this.#setup)).isAllowed;
    const isOutside = kindOf(tool) === 'shell' && (leaves || !(isContained && level.hasSandbox));
    const more = particularsOf(beyondDetail(tool, input), isOutside && OUTSIDE);
    const request = {tool, kind: kindOf(tool), detail: detailOf(tool, input), ...more, input};
    const isAllowed = await this.#channel.approve(request, grounds, withdrawn);
    if (!isAllowed && !withdrawn.aborted && (isContained || grounds.tool)) level.warnOfRuleSetAside(tool, input);
    if (!isAllowed) return undefined;
    return leaves ? {...input, dangerouslyDisableSandbox: true} : input;
  }
}

/** For all but a command that keeps to the sandbox. */
function groundsOf(tool: string, input: Frame, setup: Setup): Grounds {
  const {cwd, addDirs = []} = setup;
  if (tool === 'SandboxNetworkAccess') return {grant: grantFor({network: true}, setup)};
  if (kindOf(tool) === 'edit') return {grant: grantFor({writes: [pathOf(input)]}, setup)};
  if (kindOf(tool) === 'shell' || input.isolation)
    return {grant: input.dangerouslyDisableSandbox ? grantToStayInside(asString(input.command), setup) : undefined};
  if (!READERS.has(tool)) return {tool};
  const folder = resolve(cwd, tool === 'Read' ? dirname(pathOf(input)) : asString(input.path));
  return [cwd, ...addDirs].some(open => isInside(open, folder)) ? {tool} : {tool, grant: addDir(folder)};
}
