// The tag is the soft limit on file locks, which Linux has not enforced since 2.4 and which every descendant inherits.
import {DEPTH, depthOf, MARKER, marksFor, OUTSIDE, ownDepth, parseMarker} from '../marks.js';
import type {Invocation} from '../platform.js';
import {findProgram} from '../program.js';
import type {ProcessTable} from '../table.js';
import {environmentsOfAncestors, marksOfAncestors} from './ancestors.js';
import {parseLockLimits, shown} from './procfs.js';

export const SYSTEM_PATH = '/usr/bin:/bin:/run/current-system/sw/bin';

/** Puts the marks of a range on a program, takes them off, and reads this process's own. */
export class Marker {
  readonly #limits = parseLockLimits(shown('/proc/self/limits'));
  /** The command that sets a tag and then runs the rest of its arguments. */
  readonly #tagger = this.#limits.hard === 'unlimited' ? findTagger() : undefined;
  #markedDepth: number | undefined;

  get canTag(): boolean {
    return this.#tagger !== undefined;
  }

  depth(): number {
    this.#markedDepth ??= depthOf(
      this.canTag ? [this.#limits.soft ?? ''] : environmentsOfAncestors().flatMap(parseMarker),
    );
    return ownDepth(this.#markedDepth);
  }

  /** `table` is for a system without procfs. */
  async own(table?: ProcessTable): Promise<string[]> {
    const above = table ? await marksOfAncestors(table) : environmentsOfAncestors().flatMap(parseMarker);
    return [...new Set([...(process.env[MARKER]?.split(',') ?? []), this.#limits.soft ?? '', ...above])];
  }

  /** Does for `depth` what it cannot do without procfs. */
  async learnDepthFrom(table: ProcessTable): Promise<void> {
    this.#markedDepth = depthOf(await marksOfAncestors(table).catch(() => []));
  }

  /** The same program, started so that it and all its descendants carry `token`. */
  inside(token: string, {file, args, env}: Invocation): Invocation {
    return this.#tagged(token, {file, args, env: {...env, ...marksFor(token, this.depth())}});
  }

  /** The same program, marked as outside every range around this process. The depth is kept. */
  outside({file, args, env}: Invocation): Invocation {
    const unmarked = {file, args, env: {...env, [MARKER]: OUTSIDE, [DEPTH]: String(this.depth())}};
    return this.#limits.soft === 'unlimited' ? unmarked : this.#tagged('unlimited', unmarked);
  }

  #tagged(tag: string, invocation: Invocation): Invocation {
    const [file, ...prefix] = this.#tagger?.(tag) ?? [];
    return file ? {file, args: [...prefix, invocation.file, ...invocation.args], env: invocation.env} : invocation;
  }
}

function findTagger(): ((tag: string) => string[]) | undefined {
  const prlimit = findProgram('prlimit', SYSTEM_PATH).path;
  if (prlimit) return tag => [prlimit, `--locks=${tag}:`, '--'];
  const bash = findProgram('bash', SYSTEM_PATH).path;
  // -p keeps bash from running $BASH_ENV.
  if (bash) return tag => [bash, '-p', '-c', 'ulimit -S -x "$1"; shift; exec "$@"', 'bash', tag];
  return undefined;
}
