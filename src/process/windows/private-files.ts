// The files and pipes of a state directory. Its rows name processes to end, and its pipes steer agents.
import {closeSync, existsSync, mkdirSync, openSync, readdirSync} from 'node:fs';
import {Socket} from 'node:net';
import {dirname, join, toNamespacedPath} from 'node:path';
import type {PrivateFiles} from '../platform.js';
import {Access} from './access.js';
import {ALREADY_EXISTS, failedWith, NOT_FOUND, type Win32} from './win32.js';

const PIPE_BUSY = 231;
const BUSY_PAUSE_MS = 10;

export function windowsFiles(win32: Win32): PrivateFiles {
  const access = new Access(win32);

  /** A new file takes its folder's access, and SQLite makes files of its own. So the whole folder has to be private. */
  function requirePrivate(folder: string): string {
    const path = toNamespacedPath(folder);
    if (!existsSync(folder)) make(folder);
    // A folder with other files in it is not ours to lock.
    else if (!access.isPrivate(path) && access.isOwn(path) && readdirSync(folder).length === 0)
      access.makePrivate(path);
    if (!access.isPrivate(path))
      throw new Error(`${folder} is open to other users; choose a new or empty folder on an NTFS drive`);
    return folder;
  }

  function make(folder: string): void {
    if (!existsSync(dirname(folder))) mkdirSync(dirname(folder), {recursive: true});
    try {
      access.makeFolder(toNamespacedPath(folder));
    } catch (error) {
      if (!failedWith(error, ALREADY_EXISTS)) throw error;
    }
  }

  /** Anyone can make a pipe under the name of one that has gone, and would then hear the orders and answer them. */
  function connectIfOwn(socket: Socket, pipe: string): void {
    if (socket.destroyed) return;
    try {
      if (access.isOwnPipe(pipe)) socket.connect(pipe);
      else socket.destroy();
    } catch (error) {
      if (failedWith(error, PIPE_BUSY)) setTimeout(connectIfOwn, BUSY_PAUSE_MS, socket, pipe);
      else socket.destroy(failedWith(error, NOT_FOUND) ? undefined : Object.assign(error as Error, {code: 'EACCES'}));
    }
  }

  return {
    privateFile(path) {
      requirePrivate(dirname(path));
      if (!existsSync(path)) closeSync(openSync(path, 'a'));
    },
    privateFolder: (stateDir, name) => requirePrivate(join(requirePrivate(stateDir), name)),
    // Pipes are in no folder. Only the user who made one can write to it, and it goes with its process.
    areSocketsFiles: false,
    socketFolder: stateDir => join(stateDir, 'hosts'),
    listen: (server, _stateDir, name) => void server.listen({path: pipeOf(name), exclusive: true}),
    connect(_stateDir, name) {
      const socket = new Socket();
      socket.cork();
      connectIfOwn(
        socket.once('connect', () => socket.uncork()),
        pipeOf(name),
      );
      return socket;
    },
    hasSocket: () => true,
    removeSocket() {},
  };
}

export function pipeOf(name: string): string {
  return `\\\\.\\pipe\\subagent-bridge-${name}`;
}
