import {messageOf} from '../../settlement/errors.js';
import type {Processes, Reading, Row} from '../table.js';
import {failedWith, type Handle, INVALID_PARAMETER, type Out, type Win32} from './win32.js';

const TO_READ = 0x10_1000; // SYNCHRONIZE | PROCESS_QUERY_LIMITED_INFORMATION
const TO_TERMINATE = 0x1;
const COMMAND_LINE = 60;
/** From 1601, where Windows counts from, to 1970. */
const EPOCH_MS = 11_644_473_600_000;
/** The longest path or command line, with room for what stands before it. */
const TEXT_BYTES = 2 ** 16 + 16;

/** The exit code of what we end. No program chooses it, so it stands for SIGKILL. */
export const KILLED = 0x2b1d_0009;

export function hasEnded(win32: Win32, process: Handle): boolean {
  return win32.call.WaitForSingleObject(process, 0) === 0;
}

/** Gives what `use` makes of a process, or nothing if it has gone. While it is open, its pid can go to no other. */
export function withProcess<Result>(
  win32: Win32,
  pid: number,
  use: (process: Handle) => Result,
  access = TO_READ,
): Result | undefined {
  try {
    return win32.using(win32.must('OpenProcess', access, 0, pid), use);
  } catch (error) {
    if (failedWith(error, INVALID_PARAMETER)) return undefined;
    throw error;
  }
}

/** Windows has no groups and no sessions, so each process stands for its own. Its parent's pid would prove nothing. */
export function rowOf(win32: Win32, pid: number, process: Handle): Row {
  const [created, unused] = [Buffer.alloc(8), Buffer.alloc(8)];
  win32.must('GetProcessTimes', process, created, unused, unused, unused);
  const startedAt = Number(created.readBigUInt64LE() / 10_000n) - EPOCH_MS;
  const [path, length]: [Buffer, Out<number>] = [Buffer.allocUnsafeSlow(TEXT_BYTES), [TEXT_BYTES / 2]];
  const isNamed = win32.call.QueryFullProcessImageNameW(process, 0, path, length) !== 0;
  const name = isNamed ? path.toString('utf16le', 0, length[0] * 2) : '';
  return {pid, parent: 0, group: pid, session: pid, startedAt, alive: !hasEnded(win32, process), name, marks: []};
}

export function commandOf(win32: Win32, process: Handle): string | undefined {
  const text = Buffer.alloc(TEXT_BYTES);
  const status = win32.call.NtQueryInformationProcess(process, COMMAND_LINE, text, text.length, null);
  return status === 0 ? win32.countedText(text).trim() : undefined;
}

export function windowsProcesses(win32: Win32): Processes {
  async function read(pids: number[]): Promise<Reading> {
    const reading: Reading = {rows: [], unreadable: new Map()};
    for (const pid of pids) {
      try {
        withProcess(win32, pid, process => reading.rows.push(rowOf(win32, pid, process)));
      } catch (error) {
        reading.unreadable.set(pid, messageOf(error));
      }
    }
    return reading;
  }

  return {
    proves: 'An empty range means that every descendant has ended: Windows keeps the list, and none can leave it.',
    now: () => Date.now(),
    read,
    signal: pid =>
      void withProcess(win32, Math.abs(pid), process => win32.must('TerminateProcess', process, KILLED), TO_TERMINATE),
  };
}
