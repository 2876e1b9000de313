// Node's own spawn cannot do this: a process that is put into a job after its start may already have a child outside it.
import {closeSync, openSync} from 'node:fs';
import {Socket} from 'node:net';
import {devNull} from 'node:os';
import {getSystemErrorName} from 'node:util';
import type {Invocation} from '../platform.js';
import {commandLineOf, environmentBlockOf} from './command-line.js';
import type {Handle, Out, Win32} from './win32.js';

const UNICODE_ENVIRONMENT_AND_ATTRIBUTES = 0x400 | 0x8_0000;
const HANDLE_LIST = 0x2_0002;
const JOB_LIST = 0x2_000d;
const INHERIT = 0x1;
const STARTUP = {bytes: 112, flagsAt: 60, handlesAt: 80, attributesAt: 104};
/** The second applies `wShowWindow`, which is left at "hide". */
const USE_HANDLES_AND_HIDE = 0x100 | 0x1;
const OVERLAPPED = 0x40;

/** A descriptor of this process, a new pipe, or nothing. */
export type Stdio = number | 'pipe' | 'ignore';
export type Creation = Invocation & {cwd: string; flags: number; job?: Handle; stdio: [Stdio, Stdio, Stdio]};
/** The caller closes `handle`. `pipes` holds our end of each `pipe`, in order. */
export type Created = {pid: number; handle: Handle; pipes: Socket[]};

/** Throws the reason if the program cannot be started. */
export function createProcess(win32: Win32, creation: Creation): Created {
  const pipes: Socket[] = [];
  const toClose: number[] = [];
  const open = (stdio: Stdio, index: number): number => {
    if (typeof stdio === 'number') return stdio;
    const {ours, theirs} =
      stdio === 'pipe' ? makePipe(win32, index === 0) : {ours: undefined, theirs: openSync(devNull, 'r+')};
    if (ours) pipes.push(ours);
    toClose.push(theirs);
    return theirs;
  };
  try {
    const handles = creation.stdio.map(open).map(descriptor => win32.call.uv_get_osfhandle(descriptor));
    return {...start(win32, creation, handles), pipes};
  } catch (error) {
    for (const pipe of pipes) pipe.destroy();
    throw error;
  } finally {
    for (const descriptor of toClose) closeSync(descriptor);
  }
}

/** Only our end is overlapped, since most programs expect plain reads and writes. */
function makePipe(win32: Win32, isInput: boolean): {ours: Socket; theirs: number} {
  const ends = new Int32Array(2);
  const status = win32.call.uv_pipe(ends, isInput ? 0 : OVERLAPPED, isInput ? OVERLAPPED : 0);
  if (status !== 0) throw new Error(`a pipe could not be made (${getSystemErrorName(status)})`);
  const [read = -1, write = -1] = ends;
  const ours = new Socket({fd: isInput ? write : read, readable: !isInput, writable: isInput});
  return {ours: ours.on('error', () => {}), theirs: isInput ? read : write};
}

function start(win32: Win32, creation: Creation, handles: Handle[]): Omit<Created, 'pipes'> {
  const {file, env, cwd, flags, job} = creation;
  const line = Buffer.from(`${commandLineOf(creation)}\0`, 'utf16le');
  const block = Buffer.from(environmentBlockOf(env), 'utf16le');
  for (const handle of handles) win32.must('SetHandleInformation', handle, INHERIT, INHERIT);
  // The child inherits these handles alone. One of another call's pipes would keep that from ever closing.
  const lists = new Map([[HANDLE_LIST, [...new Set(handles)]]]);
  if (job !== undefined) lists.set(JOB_LIST, [job]);
  const attributes = attributesOf(win32, lists);

  const startup = Buffer.alloc(STARTUP.bytes);
  startup.writeUInt32LE(startup.length, 0);
  startup.writeUInt32LE(USE_HANDLES_AND_HIDE, STARTUP.flagsAt);
  for (const [index, handle] of handles.entries())
    startup.writeBigInt64LE(BigInt(handle), STARTUP.handlesAt + index * 8);
  startup.writeBigUInt64LE(win32.addressOf(attributes), STARTUP.attributesAt);
  const made = Buffer.alloc(24);
  try {
    win32.must(
      'CreateProcessW',
      file,
      line,
      null,
      null,
      1,
      flags | UNICODE_ENVIRONMENT_AND_ATTRIBUTES,
      block,
      cwd,
      startup,
      made,
    );
  } finally {
    win32.call.DeleteProcThreadAttributeList(attributes);
  }
  win32.call.CloseHandle(made.readBigInt64LE(8));
  return {handle: Number(made.readBigInt64LE(0)), pid: made.readUInt32LE(16)};
}

/** The list points at the values, which therefore lie behind it in the same buffer. */
function attributesOf(win32: Win32, lists: Map<number, Handle[]>): Buffer {
  const size: Out<number> = [0];
  win32.call.InitializeProcThreadAttributeList(null, lists.size, 0, size);
  let at = Math.ceil(size[0] / 8) * 8;
  const list = Buffer.alloc(at + [...lists.values()].flat().length * 8);
  const address = win32.addressOf(list);
  win32.must('InitializeProcThreadAttributeList', list, lists.size, 0, size);
  for (const [attribute, handles] of lists) {
    const values = address + BigInt(at);
    for (const handle of handles) at = list.writeBigInt64LE(BigInt(handle), at);
    win32.must('UpdateProcThreadAttribute', list, 0, attribute, values, handles.length * 8, null, null);
  }
  return list;
}
