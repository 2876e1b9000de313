import type {PrivateFiles} from './platform.js';
import * as posixFiles from './posix/private-files.js';
import {windowsFiles} from './windows/private-files.js';
import {Win32} from './windows/win32.js';

/** For a process that needs no more of the platform than this. */
export function privateFiles(): PrivateFiles {
  return process.platform === 'win32' ? windowsFiles(new Win32()) : posixFiles;
}
