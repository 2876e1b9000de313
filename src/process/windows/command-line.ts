// A Windows program is given one line and one block of text, and splits them itself.
import type {Environment, Invocation} from '../platform.js';

const MAX_LINE_LENGTH = 32_766;
/** Windows' own libraries fail without these, so even an environment built from scratch has them. */
const NEEDED = ['SystemRoot', 'SystemDrive', 'windir', 'ComSpec', 'PATHEXT', 'TEMP', 'TMP'];

export function commandLineOf({file, args, isVerbatim}: Omit<Invocation, 'env'>): string {
  const line = [`"${file}"`, ...(isVerbatim ? args : args.map(quoted))].join(' ');
  if (line.includes('\0')) throw new Error('an argument holds a NUL character');
  if (line.length > MAX_LINE_LENGTH)
    throw new Error(`its arguments pass Windows' limit of ${MAX_LINE_LENGTH} characters. Shorten them`);
  return line;
}

/** By the C runtime's rule: backslashes are literal, except before a quote. */
function quoted(argument: string): string {
  // Programs of MSYS and Cygwin would expand a bare * or {a,b}.
  if (/^[\w.:=/\\,@+-]+$/.test(argument)) return argument;
  const doubled = argument.replace(/\\+/g, (slashes, at) =>
    /^("|$)/.test(argument.charAt(at + slashes.length)) ? slashes.repeat(2) : slashes,
  );
  return `"${doubled.replaceAll('"', '\\"')}"`;
}

/** Names have no case, so of two that differ only in that, the later one counts. */
export function environmentBlockOf(env: Environment): string {
  const needed = NEEDED.map((name): [string, string | undefined] => [name, process.env[name]]);
  const byName = new Map(
    [...needed, ...Object.entries(env)].map(([name, value]) => [name.toUpperCase(), {name, value}]),
  );
  const sorted = [...byName].sort(([a], [b]) => (a < b ? -1 : 1));
  const entries = sorted.flatMap(([, {name, value}]) => (value === undefined ? [] : `${name}=${value}`));
  if (entries.some(entry => entry.includes('\0'))) throw new Error('its environment holds a NUL character');
  return `${entries.join('\0')}\0\0`;
}
