import {execFileSync} from 'node:child_process';
import {existsSync, lstatSync, mkdirSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';

const version = '0.19.1';

/** acpx needs a newer Node than this project does, so both live outside it. */
export function installAcpx() {
  const cache = join(tmpdir(), 'subagent-bridge-compare');
  mkdirSync(cache, {recursive: true, mode: 0o700});
  if (lstatSync(cache).uid !== process.getuid()) {
    throw new Error(`${cache} belongs to another user, so its programs are not run. Set TMPDIR to a folder of yours.`);
  }
  const node = join(cache, 'node_modules/node/bin/node');
  const cli = join(cache, 'node_modules/acpx/dist/cli.js');
  if (!existsSync(node) || !existsSync(cli)) {
    const args = ['install', '--prefix', cache, '--no-audit', '--no-fund', `acpx@${version}`, 'node@22'];
    execFileSync('npm', args, {cwd: cache, stdio: ['ignore', 2, 2]});
  }
  return {node, cli};
}
