// Runs the process and recovery tests in a Linux that is dressed as macOS: it has no /proc, its ps hides what Apple's hides,
// and its host name changes ten times a second. The arguments are Vitest's.
import {existsSync, realpathSync} from 'node:fs';
import {resolve} from 'node:path';
import {execaSync} from 'execa';

const TESTS = ['test/process/', 'test/registry/recovery', 'test/registry/detach', 'test/registry/control'];
const RENAMING = 'n=0; while hostname "mac-$((n += 1)).local"; do sleep 0.1; done & "$@" && kill $!';

const imitated = (name: string, path: string): string[] => ['--ro-bind', resolve('fixtures/macos', name), path];
const mounts = [
  ...['--dev-bind', '/', '/'],
  // The imitations read the real table here, and so do the tests. Node finds its own path through the link.
  ...['--tmpfs', '/mnt', '--proc', '/mnt/proc', '--tmpfs', '/proc', '--symlink', process.execPath, '/proc/self/exe'],
  ...imitated('ps', realpathSync('/bin/ps')),
  ...['--tmpfs', '/usr/sbin', ...['sysctl', 'ioreg', 'lsof'].flatMap(name => imitated(name, `/usr/sbin/${name}`))],
  ...(existsSync('/etc/machine-id') ? ['--ro-bind', '/dev/null', '/etc/machine-id'] : []),
];
const apart = ['--unshare-pid', '--unshare-uts', '--cap-add', 'CAP_SYS_ADMIN', '--die-with-parent'];
const given = process.argv.slice(2);
const vitest = [
  'node_modules/vitest/vitest.mjs',
  'run',
  ...(given.some(word => word.startsWith('test/')) ? [] : TESTS),
  ...given,
];
const command = ['/bin/sh', '-c', RENAMING, 'sh', process.execPath, ...vitest];
const {exitCode, code} = execaSync('bwrap', [...mounts, ...apart, ...command], {stdio: 'inherit', reject: false});
if (code === 'ENOENT') console.error('The imitation needs Linux and bubblewrap ("apt install bubblewrap").');
process.exitCode = exitCode ?? 1;
