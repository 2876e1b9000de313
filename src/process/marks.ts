import {randomInt} from 'node:crypto';
import {readFileSync} from 'node:fs';
import {environmentsOfAncestors, marksOfAncestors} from './ancestors.js';
import {findProgram} from './program.js';
import type {ProcessTable} from './table.js';

// A range's token travels two ways. The environment marker lists every enclosing range, and `env -i`
// drops it. The tag survives that: it is the soft limit on file locks, which Linux has not enforced since 2.4.

export const MARKER = 'SUBAGENT_BRIDGE_RANGES';
export const BY_MARKER = 'environment-marker';
export const BY_TAG = 'resource-limit-tag';
export const DEPTH = 'SUBAGENT_BRIDGE_DEPTH';
export const MAX_DEPTH = 4;

export type Environment = Record<string, string | undefined>;
export type Invocation = {file: string; args: string[]; env: Environment};

/**
 * Eighteen digits, so that it is also a valid resource limit: a 9, the depth of the range's members, and 16 random ones.
 * The wholly random tokens of earlier releases never start with a 9.
 */
export function newToken(): string {
  return `9${Math.min(nestingDepth() + 1, 9)}${randomInt(1e7, 1e8)}${randomInt(1e7, 1e8)}`;
}

function depthOf(tokens: string[]): number {
  return Math.max(0, ...tokens.map(token => Number(/^9(\d)\d{16}$/.exec(token)?.[1] ?? 0)));
}

let markedDepth: number | undefined;

/** How many bridges this process runs inside. A parent may have dropped the variable, so the marks are asked too. */
export function nestingDepth(): number {
  markedDepth ??= depthOf(canTag() ? [ownLockLimits().soft ?? ''] : environmentsOfAncestors().flatMap(parseMarker));
  return Math.max(Math.trunc(Number(process.env[DEPTH])) || 0, markedDepth);
}

/** Does for `nestingDepth` what it cannot do without procfs. Too slow for each call, so it is for a server's start. */
export async function learnDepthFrom(table: ProcessTable): Promise<void> {
  markedDepth = depthOf(await marksOfAncestors(table).catch(() => []));
}

export function parseLockLimits(limits: string): {soft?: string; hard?: string} {
  const [, soft, hard] = /^Max file locks +(\S+) +(\S+)/m.exec(limits) ?? [];
  return {soft, hard};
}

/** The tokens in an environment whose entries are separated by NUL or by spaces. */
export function parseMarker(environment: string): string[] {
  return new RegExp(`(?:^|[\\0 ])${MARKER}=([\\d,]+)`).exec(environment)?.[1]?.split(',') ?? [];
}

/** The same program, started so that it and all its descendants carry `token`. */
export function inside(token: string, {file, args, env}: Invocation): Invocation {
  const marker = [process.env[MARKER], token].filter(Boolean).join(',');
  return withTag(token, {file, args, env: {...env, [MARKER]: marker, [DEPTH]: String(nestingDepth() + 1)}});
}

/** The same program, started with no mark of any range around this process. The depth is kept. */
export function outside({file, args, env}: Invocation): Invocation {
  const unmarked = {file, args, env: {...env, [MARKER]: undefined, [DEPTH]: String(nestingDepth())}};
  return ownLockLimits().soft === 'unlimited' ? unmarked : withTag('unlimited', unmarked);
}

export function canTag(): boolean {
  return tagger() !== undefined;
}

function withTag(tag: string, invocation: Invocation): Invocation {
  const [file, ...prefix] = tagger()?.(tag) ?? [];
  return file ? {file, args: [...prefix, invocation.file, ...invocation.args], env: invocation.env} : invocation;
}

type Tagger = (tag: string) => string[];
let found: {tagger: Tagger | undefined} | undefined;

function tagger(): Tagger | undefined {
  found ??= {tagger: findTagger()};
  return found.tagger;
}

function findTagger(): Tagger | undefined {
  if (ownLockLimits().hard !== 'unlimited') return undefined;
  const systemPath = '/usr/bin:/bin:/run/current-system/sw/bin';
  const prlimit = findProgram('prlimit', systemPath).path;
  if (prlimit) return tag => [prlimit, `--locks=${tag}:`, '--'];
  const bash = findProgram('bash', systemPath).path;
  // -p keeps bash from running $BASH_ENV.
  if (bash) return tag => [bash, '-p', '-c', 'ulimit -S -x "$1"; shift; exec "$@"', 'bash', tag];
  return undefined;
}

function ownLockLimits(): {soft?: string; hard?: string} {
  try {
    return parseLockLimits(readFileSync('/proc/self/limits', 'latin1'));
  } catch {
    return {};
  }
}
