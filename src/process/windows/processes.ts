import {messageOf} from '../../base/errors.js';
import type {Processes, Reading, Row} from '../table.js';
import {ACCESS_DENIED, failedWith, type Handle, INVALID_PARAMETER, type Out, type Win32} from './win32.js';

const TO_READ = 0x10_1000; // SYNCHRONIZE | PROCESS_QUERY_LIMITED_INFORMATION
const TO_TERMINATE = 0x1;
const COMMAND_LINE = 60;
const ALL = {class: 5, createdAt: 32, pidAt: 80};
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

function rowOf(win32: Win32, pid: number, process: Handle): Row {
  const [created, unused] = [Buffer.alloc(8), Buffer.alloc(8)];
  win32.must('GetProcessTimes', process, created, unused, unused, unused);
  const [path, length]: [Buffer, Out<number>] = [Buffer.allocUnsafeSlow(TEXT_BYTES), [TEXT_BYTES / 2]];
  const isNamed = win32.call.QueryFullProcessImageNameW(process, 0, path, length) !== 0;
  const name = isNamed ? path.toString('utf16le', 0, length[0] * 2) : '';
  return {...bareRow(pid, created), alive: !hasEnded(win32, process), name};
}

/** For a process that does not let itself be opened, such as a service that has been given a dead host's pid. */
function listedRowOf(win32: Win32, pid: number): Row | undefined {
  const needed: Out<number> = [2 ** 19];
  for (let tries = 0; tries < 3; tries++) {
    const all = Buffer.alloc(needed[0] * 2);
    if (win32.call.NtQuerySystemInformation(ALL.class, all, all.length, needed, 0, 0) !== 0) continue;
    for (let at = 0, step = -1; step !== 0; at += step) {
      if (all.readUInt32LE(at + ALL.pidAt) === pid) return bareRow(pid, all.subarray(at + ALL.createdAt));
      step = all.readUInt32LE(at);
    }
    return undefined;
  }
  throw new Error('the list of processes could not be read');
}

/** Windows has no groups and no sessions, so each process stands for its own. Its parent's pid would prove nothing. */
function bareRow(pid: number, created: Buffer): Row {
  const startedAt = Number(created.readBigUInt64LE() / 10_000n) - EPOCH_MS;
  return {pid, parent: 0, group: pid, session: pid, startedAt, alive: true, name: '', marks: []};
}

/** Nothing if it has gone. `command` is its command line, or what is known in place of that. */
export function describe(win32: Win32, pid: number): (Row & {command: string}) | undefined {
  try {
    return withProcess(win32, pid, process => {
      const row = rowOf(win32, pid, process);
      return {...row, command: commandOf(win32, process) || row.name};
    });
  } catch (error) {
    if (!failedWith(error, ACCESS_DENIED)) throw error;
    const row = listedRowOf(win32, pid);
    return row && {...row, command: 'a process that does not let itself be read'};
  }
}

function commandOf(win32: Win32, process: Handle): string | undefined {
  const text = Buffer.alloc(TEXT_BYTES);
  const status = win32.call.NtQueryInformationProcess(process, COMMAND_LINE, text, text.length, null);
  return status === 0 ? win32.countedText(text).trim() : undefined;
}

export function windowsProcesses(win32: Win32): Processes {
  async function read(pids: number[]): Promise<Reading> {
    const reading: Reading = {rows: [], unreadable: new Map()};
    for (const pid of pids) {
      try {
        const row = describe(win32, pid);
        if (row) reading.rows.push(row);
      } catch (error) {
        reading.unreadable.set(pid, messageOf(error));
      }
    }
    return reading;
  }

  return {
    proves: 'Every process that an agent starts is found and ended: Windows keeps the list, and none can leave it.',
    now: () => Date.now(),
    read,
    signal: pid =>
      void withProcess(win32, Math.abs(pid), process => win32.must('TerminateProcess', process, KILLED), TO_TERMINATE),
  };
}
