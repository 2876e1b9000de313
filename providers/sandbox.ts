// No agent marks what its sandbox did to a command, so the command's output has to tell.

import type {Channel, Setup} from '../src/provider.js';
import type {Failure} from './failure.js';
import {grantFor} from './grants.js';

/** A command that an agent ran in its sandbox, or tried to. */
export type SandboxedCommand = {command: string; ok: boolean; output: string};

const NO_START = /^\s*(?:bwrap|sandbox-exec|apply-seccomp): .+/;
const REFUSALS = {
  write: [/Read-only file system|\bEROFS\b/i],
  network: [
    // The sandbox has no route, and no name server.
    /\b(?:EAI_AGAIN|ENOTFOUND|ENETUNREACH)\b|Could not resolve (?:host|proxy)|Network is unreachable/i,
    /Temporary failure (?:in name resolution|resolving)|Failed to connect to \S+ port \d+/,
    // It forbids the socket itself.
    /\b(?:connect|listen) EPERM\b|(?:\bsocket|Connecting to \S+ failed|urlopen error|new connection):? (?:\[Errno 1\] )?Operation not permitted/,
    // Its proxy says no.
    /CONNECT tunnel failed, response 403|blocked[- ]by[- ](?:network )?allowlist/,
  ],
};
/** A refusal is among a command's last words, and its output can have any size. */
const TAIL_LENGTH = 16 * 1024;
const LINE_LENGTH = 1024;
const QUOTE_LENGTH = 200;
const MAX_WARNINGS = 5;

const USER_NAMESPACES =
  'On Linux the sandbox needs user namespaces: allow them for this user or container, or, where the machine is itself the sandbox,';
/** Without a path: Codex made no helper, and this bubblewrap cannot start Codex itself under the helper's name. */
const NO_HELPER = /execvp codex-linux-sandbox:/;
const HELPER_FOLDER =
  'With an older bubblewrap, CODEX_HOME must be writable and outside the temporary folder: move it, update bubblewrap, or';

const QUOTED_PATH = /(?<=\s)(?:'((?:'\\''|[^'])+)'|\u2018(.+?)\u2019|"(.+?)"|`(.+?)['`])/g;
const BARE_PATH = /(?<=^|\s)(\/[^:]*|\S+): Read-only file system/;
const MAKES_FOLDER = /\bmkdir\b|create (?:\w+ )?dir/i;

/** `network`: how the grant of that name opens this agent's sandbox. */
export type Sandbox = {agent: string; network: 'direct' | 'proxy' | 'none'};

/** The sandbox's own error, if that is what a failed command printed. */
export function startErrorOf(output: string): string | undefined {
  return NO_START.exec(output.slice(0, TAIL_LENGTH))?.[0].trim();
}

/** The lines in which a sandbox may be refusing something, or failing to start. */
export function complaintsIn(output: string): string[] {
  const patterns = [NO_START, ...Object.values(REFUSALS).flat()];
  const isComplaint = (text: string): boolean => patterns.some(pattern => pattern.test(text));
  return output.split('\n').filter(isComplaint);
}

/** For each kind of refusal that the output shows, the line that says most. */
export function refusalsIn(run: SandboxedCommand): Partial<Record<keyof typeof REFUSALS, string>> {
  const lines = run.output.slice(-TAIL_LENGTH).split('\n');
  const found = Object.entries(REFUSALS).map(([kind, patterns]) => {
    const refusals = lines.filter(
      each => patterns.some(pattern => pattern.test(each)) && (!run.ok || isComplaintOf(run.command, each)),
    );
    return [kind, refusals.find(each => kind === 'write' && pathIn(each)) ?? refusals[0]];
  });
  return Object.fromEntries(found.filter(([, line]) => line !== undefined));
}

/** The flags that would allow the write of which this line tells, if it names the file. */
export function writeGrantFor(refusal: string, setup: Setup): string | undefined {
  const path = pathIn(refusal);
  if (path === undefined && setup.permissions !== 'read-only') return undefined;
  return grantFor({writes: [(path ?? '.') + (MAKES_FOLDER.test(refusal) ? '/' : '')]}, setup);
}

/** The cause and the ways out. */
export function unavailable(agent: string, cause: string, permissions?: Setup['permissions']): string {
  const remove =
    permissions === 'full' ? "turn the sandbox off in the agent's own settings" : 'pass --permissions full';
  const repair = NO_HELPER.test(cause) ? HELPER_FOLDER : USER_NAMESPACES;
  return `${agent}'s sandbox cannot start a command: "${quoted(cause)}". ${repair} ${remove}.`;
}

/** Follows one turn's commands. It warns once for each grant that was missing, and knows at the end whether any could start. */
export class SandboxWatch {
  readonly #channel: Channel;
  readonly #sandbox: Sandbox;
  readonly #setup: Setup;
  readonly #warned = new Set<string>();
  #startError: string | undefined;
  #editError: string | undefined;
  #hasRunCommand = false;
  #hasEdited = false;

  constructor(channel: Channel, sandbox: Sandbox, setup: Setup) {
    this.#channel = channel;
    this.#sandbox = sandbox;
    this.#setup = setup;
  }

  sandboxed(run: SandboxedCommand): void {
    const startError = run.ok ? undefined : startErrorOf(run.output);
    this.#startError ??= startError;
    if (startError) return;
    this.#hasRunCommand = true;
    for (const [kind, line] of Object.entries(refusalsIn(run)))
      this.refused(kind as keyof typeof REFUSALS, run.command, line);
  }

  /** For an agent that says so itself, of a tool that has no output. */
  couldNotStart(cause: string): void {
    this.#startError ??= cause;
  }

  /** A command that the host allowed to leave the sandbox. */
  unsandboxed(): void {
    this.#hasRunCommand = true;
  }

  /** An edit that was made, in the sandbox or with the host's leave. It does not make up for a command. */
  edited(): void {
    this.#hasEdited = true;
  }

  /** For an agent whose own edits run in the sandbox. */
  editFailed(title: string, [path]: string[], output: string): void {
    const {write} = refusalsIn({command: title, ok: false, output});
    if (write) this.refused('write', title, path === undefined ? write : `${path}: Read-only file system`);
  }

  /** An edit that the sandbox should have let through, for an agent that does not say why it failed. */
  couldNotEdit(paths: string[]): void {
    this.#editError ??= `it could not even write ${paths.join(', ')}`;
  }

  /** Also for an agent that says so itself. */
  refused(kind: keyof typeof REFUSALS, command: string, words: string): void {
    const remedy = this.#remedyFor(kind, words);
    if (remedy === undefined || this.#warned.has(kind + remedy) || this.#warned.size >= MAX_WARNINGS) return;
    this.#warned.add(kind + remedy);
    const what = kind === 'write' ? 'a write' : 'the network';
    this.#warn(
      `The sandbox refused ${what} to "${quoted(command)}": ${quoted(words)}. If the task needs that, ${remedy}.`,
    );
  }

  /** Call it when the agent completes its turn. A failure that it gives takes the place of `completed`. */
  conclude(): Failure | undefined {
    const cause = this.#startError ?? this.#editError;
    if (cause === undefined) return undefined;
    const message = unavailable(this.#sandbox.agent, cause, this.#setup.permissions);
    const hasWorked = this.#hasRunCommand || (this.#startError === undefined && this.#hasEdited);
    if (!hasWorked) return {type: 'failed', code: 'SANDBOX_UNAVAILABLE', message};
    this.#warn(message);
    return undefined;
  }

  /** None if the sandbox cannot have been the cause. */
  #remedyFor(kind: keyof typeof REFUSALS, words: string): string | undefined {
    const setup = this.#setup;
    const {network} = this.#sandbox;
    // A sandbox under `full` comes from the user's own settings, and there is no higher level.
    if (setup.permissions === 'full') return "allow it in the agent's own sandbox settings";
    if (kind === 'write') return `pass ${writeGrantFor(words, setup) ?? 'its folder as --add-dir'}`;
    if (!setup.network) return `pass ${grantFor({network: network !== 'none'}, setup)}`;
    if (network !== 'proxy') return undefined;
    return 'have the command use the proxy in HTTP_PROXY, with an empty NO_PROXY for a server on this machine, or pass --permissions full';
  }

  #warn(message: string): void {
    this.#channel.report({type: 'warning', message});
  }
}

/**
 * A pipe or a later command hides a failure's exit status, but a command that succeeds may also just print a log.
 * So there a line counts only if it comes from the shell, or from a program that the command names.
 */
function isComplaintOf(command: string, line: string): boolean {
  const speaker = /^(?:\S*\/)?([\w.-]+)(?::| (?:error|ERR!) )/.exec(line)?.[1];
  if (speaker === undefined) return false;
  const program = speaker === 'fatal' || speaker === 'error' ? 'git' : speaker;
  return /^(?:ba|z|da)?sh$/.test(program) ? command.includes('>') : isRunBy(command, program);
}

/** The file that a refusal is about. Of two, as for `mv`, the last is the target. */
function pathIn(refusal: string): string | undefined {
  const line = refusal.slice(0, LINE_LENGTH);
  const [, ...paths] = [...line.matchAll(QUOTED_PATH)].at(-1) ?? BARE_PATH.exec(line) ?? [];
  return paths.find(Boolean)?.replaceAll("'\\''", "'");
}

function isRunBy(command: string, program: string): boolean {
  return command.split(/[;&|("'\n]/).some(part => part.trim().split(/\s/)[0] === program);
}

/** An agent's words on one line, short enough for a message, and with no full stop. */
export function quoted(text: string, length = QUOTE_LENGTH): string {
  const line = text.slice(0, TAIL_LENGTH).replace(/\s+/g, ' ').trim().replace(/\.$/, '');
  return line.length > length ? `${line.slice(0, length - 1)}…` : line;
}
