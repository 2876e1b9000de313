// The files and sockets of a state directory. Its rows name processes to signal, and its sockets steer agents.

import {
  chmodSync,
  closeSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  readdirSync,
  rmSync,
  statSync,
  symlinkSync,
} from 'node:fs';
import {type Server, Socket} from 'node:net';
import {dirname, join} from 'node:path';
import type {PrivateAddress} from '../platform.js';

const SOCKETS = 'hosts';
/** The shortest limit on a socket's path among the systems. */
const MAX_SOCKET_PATH_BYTES = 103;

export function privateFile(path: string): void {
  const existing = statSync(path, {throwIfNoEntry: false});
  if (existing && existing.uid !== process.geteuid?.()) throw new Error('it belongs to another user');
  if (existing) return;
  makeStateDir(dirname(path));
  closeSync(openSync(path, 'a', 0o600));
}

export function privateFolder(stateDir: string, name: string): string {
  const folder = join(stateDir, name);
  // On a frozen disk, even making a folder that exists would block.
  if (!existsSync(folder)) {
    makeStateDir(stateDir);
    mkdirSync(folder, {recursive: true, mode: 0o700});
  }
  const {uid, mode} = statSync(folder);
  if (uid !== process.geteuid?.() || (mode & 0o077) !== 0)
    throw new Error(`${folder} is not private; run chmod 700 on it`);
  return folder;
}

export const areSocketsFiles = true;

export function socketFolder(stateDir: string): string {
  return join(stateDir, SOCKETS);
}

export function listen(server: Server, stateDir: string, name: string): void {
  server.listen({path: socketPath(stateDir, name, server), exclusive: true});
}

export function connect(stateDir: string, name: string): Socket {
  const socket = new Socket();
  return socket.connect(socketPath(stateDir, name, socket));
}

export function hasSocket(stateDir: string, name: string): boolean {
  return existsSync(join(socketFolder(stateDir), name));
}

export function removeSocket(stateDir: string, name: string): void {
  try {
    rmSync(join(socketFolder(stateDir), name), {force: true});
  } catch {
    // A socket that nobody listens on does no harm.
  }
}

/** Not in the user's temporary folder, whose path is too long on macOS. */
export function privateAddress(): PrivateAddress {
  const folder = mkdtempSync('/tmp/subagent-bridge-');
  return {path: join(folder, SOCKETS), folder, remove: () => rmSync(folder, {recursive: true, force: true})};
}

function makeStateDir(folder: string): void {
  mkdirSync(folder, {recursive: true, mode: 0o700});
  // A folder with other files in it is not ours to lock. What we put there is private by its own mode.
  if (statSync(folder).uid === process.geteuid?.() && readdirSync(folder).length === 0) chmodSync(folder, 0o700);
}

/** A path that is too long for a socket is reached through a descriptor of its folder or, without procfs, a link. */
function socketPath(stateDir: string, name: string, user: Server | Socket): string {
  const folder = privateFolder(stateDir, SOCKETS);
  const path = join(folder, name);
  if (Buffer.byteLength(path) <= MAX_SOCKET_PATH_BYTES) return path;
  if (!existsSync('/proc/self/fd')) {
    const short = privateAddress();
    user.once('close', short.remove);
    symlinkSync(folder, short.path);
    return join(short.path, name);
  }
  const descriptor = openSync(folder, 'r');
  user.once('close', () => closeSync(descriptor));
  return `/proc/self/fd/${descriptor}/${name}`;
}
