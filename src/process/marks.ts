// A range's token travels two ways. The environment marker lists every enclosing range, and `env -i` drops it.
// Where the system has one, a tag survives that.

export const MARKER = 'SUBAGENT_BRIDGE_RANGES';
export const BY_MARKER = 'environment-marker';
export const BY_TAG = 'resource-limit-tag';
export const DEPTH = 'SUBAGENT_BRIDGE_DEPTH';
/**
 * In place of the enclosing ranges, on a program of ours that has left them. A lack of marks would not do: a scan can meet it
 * while the shell that starts it is still a member's child. No token and no limit is written like this.
 */
export const OUTSIDE = '00';

/**
 * Eighteen digits, so that it is also a valid resource limit: a 9, the depth of the range's members, and 16 random ones.
 * The wholly random tokens of the first release never start with a 9.
 */
export function tokenOf(depth: number, random: () => number): string {
  return `9${Math.min(depth, 9)}${Math.floor(1e7 + random() * 9e7)}${Math.floor(1e7 + random() * 9e7)}`;
}

export function depthOf(tokens: string[]): number {
  return Math.max(0, ...tokens.map(token => Number(/^9(\d)\d{16}$/.exec(token)?.[1] ?? 0)));
}

/** The variables that put a program and its descendants into a range, from a process at `depth`. */
export function marksFor(token: string, depth: number): Record<string, string> {
  return {[MARKER]: [process.env[MARKER], token].filter(Boolean).join(','), [DEPTH]: String(depth + 1)};
}

/** A parent may have dropped the variable, so the depth that other marks show counts too. */
export function ownDepth(marked: number): number {
  return Math.max(Math.trunc(Number(process.env[DEPTH])) || 0, marked);
}

/** The tokens in an environment whose entries are separated by NUL or by spaces. */
export function parseMarker(environment: string): string[] {
  return new RegExp(`(?:^|[\\0 ])${MARKER}=([\\d,]+)`).exec(environment)?.[1]?.split(',') ?? [];
}
