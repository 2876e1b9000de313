import {EventEmitter} from 'node:events';
import type {Socket} from 'node:net';
import {messageOf} from '../../base/errors.js';
import type {Launch, Started} from '../platform.js';
import {type Created, createProcess} from './create-process.js';
import type {Jobs} from './jobs.js';
import {hasEnded, KILLED} from './processes.js';
import {startable} from './program.js';
import {requireRunnable} from './shell.js';
import type {Out, Win32} from './win32.js';

/** A console of its own that has no window. Its descendants share that, so none opens one, and the user's Ctrl-C meets none. */
const NO_WINDOW = 0x800_0000;
/** A wait for the exit would hold one of Node's four pool threads for the whole call. */
const POLL_MS = 15;

export function launchInJob(win32: Win32, jobs: Jobs, launch: Launch): Started | Promise<string> {
  const {token, cwd} = launch;
  try {
    if (launch.isVerbatim) requireRunnable(launch);
    const job = jobs.create(token);
    return watched(
      win32,
      createProcess(win32, {...startable(launch), cwd, job, flags: NO_WINDOW, stdio: ['pipe', 'pipe', 'pipe']}),
    );
  } catch (error) {
    jobs.close(token);
    return Promise.resolve(messageOf(error));
  }
}

function watched(win32: Win32, {pid, handle, pipes}: Created): Started {
  const [stdin, stdout, stderr] = pipes as [Socket, Socket, Socket];
  const events = new EventEmitter();
  const timer = setInterval(() => {
    if (!hasEnded(win32, handle)) return;
    clearInterval(timer);
    const code: Out<number> = [0];
    win32.using(handle, () => win32.call.GetExitCodeProcess(handle, code));
    if (code[0] === KILLED) events.emit('exit', null, 'SIGKILL');
    else events.emit('exit', code[0], null);
  }, POLL_MS);
  return {
    pid,
    stdin,
    stdout,
    stderr,
    once: (event, listener) => events.once(event, listener),
    unref: () => timer.unref(),
  };
}
