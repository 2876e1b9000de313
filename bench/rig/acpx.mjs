import {execFileSync} from 'node:child_process';
import {existsSync, lstatSync, mkdirSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';

/** Installs acpx and the Node that it needs, once, outside the project. Gives their paths. */
export function installAcpx() {
  const folder = join(tmpdir(), `subagent-bridge-bench-${process.getuid()}`);
  mkdirSync(folder, {recursive: true, mode: 0o700});
  // What is in it gets run, and anyone can make a folder of this name.
  if (lstatSync(folder).uid !== process.getuid()) throw new Error(`${folder} is another user's. Set TMPDIR.`);
  const paths = {node: join(folder, 'node_modules/node/bin/node'), acpx: join(folder, 'node_modules/.bin/acpx')};
  if (!Object.values(paths).every(path => existsSync(path))) {
    console.log(`Installing acpx and Node 22 into ${folder}`);
    const flags = ['--prefix', folder, '--no-audit', '--no-fund', '--loglevel=error'];
    execFileSync('npm', ['install', ...flags, 'acpx@0.19.1', 'node@22'], {cwd: folder, stdio: 'inherit'});
  }
  return paths;
}
