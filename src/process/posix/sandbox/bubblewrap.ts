import {existsSync, realpathSync, statSync} from 'node:fs';
import {type Bounds, type Rule, rulesOf, type Sandbox} from '../../sandbox.js';
import {cacheFoldersOf, cacheVariables} from './caches.js';

/** Each is replaced with an empty one. A read-only mount would leave their sockets open, and those start programs outside. */
const PRIVATE = ['/tmp', '/var/tmp', '/run'];
/** Root may write these with no capability, and they make the kernel run programs. */
const KERNEL_SETTINGS = ['/proc/sys', '/proc/sysrq-trigger', '/proc/irq', '/proc/bus'];

/**
 * There is no pid namespace, so the range sees the processes as it does any other. With `hasOverlays`, which needs bubblewrap
 * 0.11, the caches in the home can be read and written, and what is written is thrown away.
 */
export function bubblewrap(bwrap: string, hasOverlays: boolean): Sandbox {
  return ({file, args, env}, bounds) => {
    const caches = hasOverlays ? cacheFoldersOf(env, bounds.home) : [];
    const rules = rulesOf(bounds).filter(({path}) => existsSync(path));
    const flags = [
      ['--unshare-user', '--unshare-ipc', '--cap-drop', 'ALL', ...(bounds.network ? [] : ['--unshare-net'])],
      ['--ro-bind', '/', '/', '--dev', '/dev', '--bind', '/proc', '/proc'],
      ...KERNEL_SETTINGS.map(path => ['--ro-bind-try', path, path]),
      ...PRIVATE.filter(existsSync).map(path => ['--tmpfs', realpathSync(path)]),
      ...neededOf(bounds).map(path => ['--ro-bind', path, path]),
      ...caches.map(path => ['--overlay-src', path, '--tmp-overlay', realpathSync(path)]),
      ...rules.map(mountOf),
      // Last, since a copy is mounted inside the hidden state directory.
      ...rules.flatMap(({path, access}) => (access === 'none' && isFolder(path) ? ['--remount-ro', path] : [])),
    ].flat();
    const variables = cacheVariables(env, bounds.home, [...caches, ...bounds.writable], '/tmp');
    const temporary = {TMPDIR: '/tmp', ...(env.TMP && {TMP: '/tmp'}), ...(env.TEMP && {TEMP: '/tmp'})};
    return {
      file: bwrap,
      args: [...flags, '--', file, ...args],
      env: {...env, ...variables, ...temporary},
      isWrapped: true,
    };
  };
}

function mountOf({path, access}: Rule): string[] {
  if (access === 'none') return isFolder(path) ? ['--tmpfs', path] : ['--ro-bind', '/dev/null', path];
  return [access === 'write' ? '--bind' : '--ro-bind', path, path];
}

/** A temporary folder comes back whole. In `/run`, where sockets lie side by side, only the path does, or what holds a `bin`. */
function neededOf({needed, home}: Bounds): string[] {
  const nameServers = existsSync('/etc/resolv.conf') ? [realpathSync('/etc/resolv.conf')] : [];
  const paths = [...needed, home, ...nameServers].flatMap(
    path => /^(?:\/var)?\/tmp\/[^./][^/]*|^\/run\/.+?(?=(?:\/s?bin)?\/?$)/.exec(path)?.[0] ?? [],
  );
  return [...new Set(paths)].filter(existsSync).sort();
}

function isFolder(path: string): boolean {
  return statSync(path).isDirectory();
}
