import {resolve} from 'node:path';
import {asObject, type Channel, type Setup} from '../../src/provider.js';
import type {Failure} from '../failure.js';
import {isInside} from '../paths.js';
import {SandboxWatch, startErrorOf} from '../sandbox.js';
import type {Mode} from './mode.js';
import {mayWrite} from './permissions.js';
import {isPlainlyReadOnly} from './read-only-commands.js';
import {isWithinSandbox} from './sandboxed-edit.js';
import type {ToolRun} from './tool-calls.js';
import {exitCodeOf, kindOf, pathsOf, type ToolCall, titleOf} from './tool-fields.js';

/** How Claude Code begins the output of a command that ran and failed. */
const EXIT_LINE = /^Exit code \d+\n?/;
const QUOTE_LENGTH = 200;
const OPENS_GIT =
  "An added folder holds a repository's hooks and config, which this agent may then write. That amounts to --permissions full, so check them before you run git there.";

/** Tells where a level below `full` was not held, and where the agent's sandbox got in the way. */
export class LevelWatch {
  readonly #channel: Channel;
  readonly #setup: Setup;
  readonly #mode: Mode;
  readonly #sandbox: SandboxWatch;
  #hasWarned = false;

  constructor(channel: Channel, setup: Setup, mode: Mode) {
    this.#channel = channel;
    this.#setup = setup;
    this.#mode = mode;
    // The bridge's sandbox leaves the network open, so there only the agent's own can have refused it.
    const isOpen = setup.heldBy === 'bridge' && !mode.isSandbox;
    const sandbox = {agent: 'The agent', network: isOpen ? 'direct' : 'none'} as const;
    this.#sandbox = new SandboxWatch(channel, sandbox, {...setup, network: isOpen});
    // ACP cannot keep a part of an added folder read-only.
    const isOpened = (path: string): boolean => setup.addDirs?.some(folder => isInside(folder, path)) === true;
    if (setup.heldBy !== 'bridge' && setup.lockedPaths?.some(isOpened))
      channel.report({type: 'warning', message: OPENS_GIT});
  }

  /** A tool call that has ended, or that the end of the turn cuts off. */
  ran(run: ToolRun): void {
    if (this.#setup.permissions === 'full') return;
    // codex-acp gives a command such as `ls` the kind `read`.
    if (kindOf(run.call) === 'shell' || run.call.name === 'exec_command') this.#commanded(run);
    else if (kindOf(run.call) === 'edit') this.#edited(run);
  }

  /** The agent asks to use a tool outside its sandbox. */
  async askedToLeave(call: ToolCall): Promise<void> {
    if (await isWithinSandbox(call, this.#setup, this.#channel)) this.#sandbox.couldNotEdit(pathsOf(call));
  }

  /** A failure that takes the place of a completed turn. */
  conclude(): Failure | undefined {
    return this.#sandbox.conclude();
  }

  /** For approvals under `read-only`, the sandbox may have been opened beyond the level. */
  get #isHeld(): boolean {
    const {heldBy, permissions, writablePaths = []} = this.#setup;
    return heldBy !== undefined && (permissions !== 'read-only' || writablePaths.length === 0);
  }

  #commanded(run: ToolRun): void {
    const {call, hasAsked} = run;
    const command = titleOf(call);
    const ok = call.status !== 'failed' && !exitCodeOf(call, run.output);
    const output = run.output.replace(EXIT_LINE, '');
    const couldNotStart = !ok && startErrorOf(output) !== undefined;
    if (couldNotStart || (this.#mode.isSandbox && !hasAsked) || (this.#isHeld && hasRun(run))) {
      this.#sandbox.sandboxed({command, ok, output});
    } else if (hasRun(run)) {
      this.#sandbox.unsandboxed();
      if (!hasAsked && kindOf(call) === 'shell' && !isPlainlyReadOnly(command)) this.#warn('ran', command);
    }
  }

  #edited({call, paths, hasAsked, output}: ToolRun): void {
    if (this.#setup.heldBy === 'bridge' && call.status === 'failed')
      this.#sandbox.editFailed(titleOf(call), paths, output);
    if (call.status !== 'completed') return;
    if (this.#mode.isSandbox) this.#sandbox.edited();
    if (hasAsked || this.#isHeld) return;
    const {permissions, cwd} = this.#setup;
    const isBeyond = (path: string): boolean => !mayWrite(resolve(cwd, path), this.#setup, name => name !== '.git');
    const beyond = permissions === 'read-only' ? paths : paths.filter(isBeyond);
    // A sandbox for workspace-write may have further folders, such as the temporary one.
    const isHeld = permissions === 'workspace-write' && (this.#mode.isSandbox || beyond.length === 0);
    if (!isHeld) this.#warn('changed', beyond.join(', ') || titleOf(call));
  }

  #warn(verb: 'ran' | 'changed', what: string): void {
    if (this.#hasWarned) return;
    this.#hasWarned = true;
    const message = `The level ${this.#setup.permissions} was not held: the agent ${verb} "${what.slice(0, QUOTE_LENGTH)}" without asking. Make it ask, in its own settings, or let it run in the bridge's sandbox.`;
    this.#channel.report({type: 'warning', message});
  }
}

/** A call also fails when the agent's own rules refuse it, so a failed one counts only if it shows an exit status. */
function hasRun({call, output}: ToolRun): boolean {
  if (call.status !== 'failed') return call.status === 'completed' || call.status === 'in_progress';
  const {exit_code, exitCode} = asObject(call.rawOutput);
  return Boolean(exit_code ?? exitCode ?? asObject(call._meta).terminal_exit) || /^Exit code:? \d/im.test(output);
}
