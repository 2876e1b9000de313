import type {Invocation, Launch} from '../platform.js';
import {systemProgram} from './program.js';

/** With /s, cmd.exe takes off the outer quotes and leaves the rest as typed. With /d, it runs no AutoRun command. */
export function shell(command: string): Omit<Invocation, 'env'> {
  return {file: systemProgram('cmd.exe'), args: ['/d', '/s', '/c', `"${command.trim()}"`], isVerbatim: true};
}

/** In these two cases cmd.exe would do something else than was asked, and report success. */
export function requireRunnable({args, cwd}: Launch): void {
  if (args.some(argument => /[\r\n]/.test(argument)))
    throw new Error(
      'it would run only the first line of the command. Join the lines with &&, or put them into a script',
    );
  if (cwd.startsWith('\\\\'))
    throw new Error(`it cannot work in the network folder ${cwd}. Use a folder on a local drive`);
}
