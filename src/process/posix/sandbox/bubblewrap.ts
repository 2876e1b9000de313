import {existsSync, readdirSync, realpathSync, type Stats, statSync} from 'node:fs';
import {delimiter, join} from 'node:path';
import {homeIn} from '../../../home.js';
import type {Invocation} from '../../platform.js';
import {type Bounds, type Rule, rulesOf, type Sandbox} from '../../sandbox.js';
import {cacheFoldersOf, cacheVariables} from './caches.js';

/** Each is replaced with an empty one. A read-only mount would leave their sockets open, and those start programs outside. */
const PRIVATE = ['/tmp', '/var/tmp', '/run'];
/** Root may write these with no capability, and they make the kernel run programs. */
const KERNEL_SETTINGS = ['/proc/sys', '/proc/sysrq-trigger', '/proc/irq', '/proc/bus'];
/** These name a folder that holds other programs' sockets. */
const OF_SOCKETS = /^(?:XDG_RUNTIME_DIR|(?:TMUX_)?TMPDIR|TE?MP|OLDPWD)$/;
/**
 * Bubblewrap waits for the program, and would keep its input and output open after that has closed them. It closes every
 * other descriptor, so the two pass by it as 3 and 4.
 */
const PASS_PIPES = ['/bin/sh', '-c', 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', 'sh'];
const TAKE_PIPES = ['/bin/sh', '-c', 'exec "$@" <&3 >&4 3<&- 4>&-', 'sh'];

/**
 * There is no pid namespace, so the range sees the processes as it does any other. With `hasOverlays`, which needs bubblewrap
 * 0.11, the caches in the home can be read and written, and what is written is thrown away.
 */
export function bubblewrap(bwrap: string, hasOverlays: boolean): Sandbox {
  return (program, bounds) => {
    const {file, args, env} = program;
    const home = homeIn(env);
    const caches = hasOverlays ? cacheFoldersOf(env, home) : [];
    const rules = rulesOf(bounds).filter(({path}) => existsSync(path));
    const flags = [
      ['--unshare-user', '--unshare-ipc', '--cap-drop', 'ALL', ...(bounds.network ? [] : ['--unshare-net'])],
      // Without it, root cannot start a further sandbox inside.
      process.getuid?.() === 0 ? ['--cap-add', 'CAP_SETFCAP'] : [],
      ['--ro-bind', '/', '/', '--dev', '/dev', '--bind', '/proc', '/proc'],
      ...KERNEL_SETTINGS.map(path => ['--ro-bind-try', path, path]),
      ...PRIVATE.filter(existsSync).map(path => ['--tmpfs', realpathSync(path)]),
      ...neededOf(program, bounds).map(path => ['--ro-bind', path, path]),
      ...caches.map(path => ['--overlay-src', path, '--tmp-overlay', realpathSync(path)]),
      ...rules.map(mountOf),
      ...(bounds.overlaid ?? []).filter(isFolder).map(overlayOf),
      ...(bounds.private ?? []).filter(existsSync).map(path => ['--tmpfs', path]),
      // Last, since a copy is mounted inside the hidden state directory.
      ...rules.flatMap(({path, access}) => (access === 'none' && isFolder(path) ? ['--remount-ro', path] : [])),
    ].flat();
    const variables = cacheVariables(env, home, [...caches, ...bounds.writable], '/tmp');
    const temporary = {TMPDIR: '/tmp', ...(env.TMP && {TMP: '/tmp'}), ...(env.TEMP && {TEMP: '/tmp'})};
    const [shell = '', ...passing] = PASS_PIPES;
    return {
      file: shell,
      args: [...passing, bwrap, ...flags, '--', ...TAKE_PIPES, file, ...args],
      env: {...env, ...variables, ...temporary},
      isWrapped: true,
    };
  };
}

/** Without an overlay file system, which not every bubblewrap has. */
function overlayOf(folder: string): string[] {
  const entries = readdirSync(folder).map(name => join(folder, name));
  return ['--tmpfs', folder, ...entries.flatMap(path => ['--ro-bind-try', path, path])];
}

function mountOf({path, access}: Rule): string[] {
  if (access === 'none') return isFolder(path) ? ['--tmpfs', path] : ['--ro-bind', '/dev/null', path];
  return [access === 'write' ? '--bind' : '--ro-bind', path, path];
}

/**
 * What the program needs of the folders that are replaced. A temporary folder comes back whole. In `/run`, where sockets lie
 * side by side, only the path does, or what holds a `bin`.
 */
function neededOf({file, args, env}: Invocation, {shown, writable, mentioned = []}: Bounds): string[] {
  const inTexts = [...args, ...mentioned].flatMap(text => [text, ...(text.match(/(?<![\w.~-])\/[\w@+./-]+/g) ?? [])]);
  const inVariables = Object.entries(env).flatMap(([name, value]) => (OF_SOCKETS.test(name) ? [] : (value ?? [])));
  const temporary = [...inTexts, ...inVariables].filter(path => /^(?:\/var)?\/tmp\//.test(path));
  const paths = [
    ...[...shown, ...writable, homeIn(env), ...(env.PATH ?? '').split(delimiter)],
    ...[file, '/etc/resolv.conf'].filter(existsSync).flatMap(path => [path, realpathSync(path)]),
    ...temporary.filter(path => !statsOf(path)?.isSocket()),
  ].flatMap(path => /^(?:\/var)?\/tmp\/[^./][^/]*|^\/run\/.+?(?=(?:\/s?bin)?\/?$)/.exec(path)?.[0] ?? []);
  return [...new Set(paths)].filter(path => existsSync(path) && !path.startsWith('/tmp/tmux-')).sort();
}

function isFolder(path: string): boolean {
  return statsOf(path)?.isDirectory() === true;
}

function statsOf(path: string): Stats | undefined {
  return existsSync(path) ? statSync(path) : undefined;
}
