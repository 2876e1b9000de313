import {chmodSync, mkdirSync, readdirSync, statSync} from 'node:fs';
import {join} from 'node:path';

export function makeStateDir(folder: string): void {
  mkdirSync(folder, {recursive: true, mode: 0o700});
  // A folder with other files in it is not ours to lock. What we put there is private by its own mode.
  if (statSync(folder).uid === process.geteuid?.() && readdirSync(folder).length === 0) chmodSync(folder, 0o700);
}

/** A folder in the state directory that only its owner can enter. */
export function privateFolder(stateDir: string, name: string): string {
  const folder = join(stateDir, name);
  makeStateDir(stateDir);
  mkdirSync(folder, {recursive: true, mode: 0o700});
  const {uid, mode} = statSync(folder);
  if (uid !== process.geteuid?.() || (mode & 0o077) !== 0)
    throw new Error(`${folder} is not private; run chmod 700 on it`);
  return folder;
}

/** Where a detached worker's own output goes. */
export function workerLog(stateDir: string, token: string): string {
  return join(stateDir, 'logs', `${token}.log`);
}
