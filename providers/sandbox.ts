// No agent marks what its sandbox did to a command, so the command's output has to tell.
import type {Channel, Report, Setup} from '../src/provider.js';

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
const QUOTE_LENGTH = 200;

const USER_NAMESPACES =
  'On Linux the sandbox needs user namespaces: allow them for this user or container, or, where the machine is itself the sandbox,';

/** A sandbox under `full` comes from the user's own settings, and there is no higher level. */
const WAYS_OUT = {
  level: {remove: 'pass --permissions full', widen: 'raise --permissions'},
  settings: {
    remove: "turn the sandbox off in the agent's own settings",
    widen: "allow it in the agent's own sandbox settings",
  },
};
type WaysOut = (typeof WAYS_OUT)['level'];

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

/** The cause and the ways out. */
export function unavailable(agent: string, cause: string, {remove}: WaysOut = WAYS_OUT.level): string {
  return `${agent}'s sandbox cannot start a command: "${quoted(cause)}". ${USER_NAMESPACES} ${remove}.`;
}

/** Follows one turn's commands. It warns once of each kind of refusal, and knows at the end whether any could start. */
export class SandboxWatch {
  readonly #channel: Channel;
  readonly #agent: string;
  readonly #waysOut: WaysOut;
  readonly #warned = new Set<string>();
  #startError: string | undefined;
  #hasRunCommand = false;

  constructor(channel: Channel, agent: string, permissions?: Setup['permissions']) {
    this.#waysOut = permissions === 'full' ? WAYS_OUT.settings : WAYS_OUT.level;
    this.#channel = channel;
    this.#agent = agent;
  }

  sandboxed(run: SandboxedCommand): void {
    const startError = run.ok ? undefined : startErrorOf(run.output);
    this.#startError ??= startError;
    if (startError) return;
    this.#hasRunCommand = true;
    const lines = run.output.slice(-TAIL_LENGTH).split('\n');
    for (const [kind, patterns] of Object.entries(REFUSALS)) {
      const line = lines.find(
        each => patterns.some(pattern => pattern.test(each)) && (!run.ok || isComplaintOf(run.command, each)),
      );
      if (line !== undefined) this.refused(kind as keyof typeof REFUSALS, run.command, line);
    }
  }

  /** For an agent that says so itself, of a tool that has no output. */
  couldNotStart(cause: string): void {
    this.#startError ??= cause;
  }

  /** A command that the host allowed to leave the sandbox. */
  unsandboxed(): void {
    this.#hasRunCommand = true;
  }

  /** Also for an agent that says so itself. */
  refused(kind: keyof typeof REFUSALS, command: string, words: string): void {
    if (this.#warned.has(kind)) return;
    this.#warned.add(kind);
    const what = kind === 'write' ? 'a write' : 'the network';
    this.#warn(
      `The sandbox refused ${what} to "${quoted(command)}": ${quoted(words)}. If the task needs that, do that step yourself, or ${this.#waysOut.widen}.`,
    );
  }

  /** Call it when the agent completes its turn. A failure that it gives takes the place of `completed`. */
  conclude(): Extract<Report, {type: 'failed'}> | undefined {
    if (this.#startError === undefined) return undefined;
    const message = unavailable(this.#agent, this.#startError, this.#waysOut);
    if (!this.#hasRunCommand) return {type: 'failed', code: 'SANDBOX_UNAVAILABLE', message};
    this.#warn(message);
    return undefined;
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

function isRunBy(command: string, program: string): boolean {
  return command.split(/[;&|("'\n]/).some(part => part.trim().split(/\s/)[0] === program);
}

/** An agent's words on one line, short enough for a message, and with no full stop. */
export function quoted(text: string, length = QUOTE_LENGTH): string {
  const line = text.slice(0, TAIL_LENGTH).replace(/\s+/g, ' ').trim().replace(/\.$/, '');
  return line.length > length ? `${line.slice(0, length - 1)}…` : line;
}
