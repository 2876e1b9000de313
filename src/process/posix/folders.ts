import {outputOf} from './ask.js';

const LSOF_MS = 2000;
const ESCAPES: Record<string, string> = {b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', '\\': '\\'};

/** The working folders of these processes, as far as macOS's `lsof` shows them. Rejects if that cannot be run. */
export async function foldersOf(pids: number[]): Promise<Map<number, string>> {
  // It exits with 1 if one of them has gone. Without -b, a hung network file system would hold it up.
  const args = ['-b', '-w', '-a', '-d', 'cwd', '-p', pids.join(','), '-Fpn'];
  const stdout = await outputOf('lsof', args, {PATH: '/usr/sbin:/usr/bin', LC_ALL: 'C'}, LSOF_MS);
  const sets = stdout.toString('latin1').matchAll(/^p(\d+)\n(?:f.*\n)?n(.*)$/gm);
  return new Map([...sets].map(([, pid, name = '']) => [Number(pid), unescaped(name)]));
}

/** `lsof` escapes each byte that is not printable ASCII. */
function unescaped(name: string): string {
  const bytes = name.replace(/\\(?:x([\da-f]{2})|(.))/g, (all, hex, letter) =>
    hex ? String.fromCharCode(Number.parseInt(hex, 16)) : (ESCAPES[letter] ?? all),
  );
  return Buffer.from(bytes, 'latin1').toString();
}
