import {KILLED} from './processes.js';
import {failedWith, type Handle, MORE_DATA, NOT_FOUND, type Out, type Win32} from './win32.js';

const PREFIX = 'subagent-bridge-range-';
const TO_QUERY = 0x4;
const TO_TERMINATE = 0x8;
const TO_ASSIGN = 0x101;
const PIDS = 3;
const LIMITS = {class: 9, bytes: 144, flagsAt: 16};
/** Without the second, a crash would wait for a click in a dialog. Breaking away is not among them, and so is refused. */
const KILL_ON_CLOSE_AND_ON_A_CRASH = 0x2000 | 0x400;

/** The job objects of ranges. Each is named by its token, so that any process of the user finds it, from any session. */
export class Jobs {
  readonly #win32: Win32;
  /** The only lasting handles. Windows ends a job's processes when the last is closed, as it is when this process dies. */
  readonly #held = new Map<string, Handle>();

  constructor(win32: Win32) {
    this.#win32 = win32;
  }

  create(token: string): Handle {
    const job = this.#win32.must('CreateJobObjectW', null, nameOf(token));
    this.#held.set(token, job);
    const limits = Buffer.alloc(LIMITS.bytes);
    limits.writeUInt32LE(KILL_ON_CLOSE_AND_ON_A_CRASH, LIMITS.flagsAt);
    this.#win32.must('SetInformationJobObject', job, LIMITS.class, limits, limits.length);
    return job;
  }

  /** Puts a process that has just started into the job, which is made if need be. It may have ended already. */
  add(token: string, pid: number): void {
    const job = this.#held.get(token) ?? this.create(token);
    const {call} = this.#win32;
    this.#win32.using(call.OpenProcess(TO_ASSIGN, 0, pid), process => call.AssignProcessToJobObject(job, process));
  }

  close(token: string): void {
    const job = this.#held.get(token);
    if (job !== undefined) this.#win32.call.CloseHandle(job);
    this.#held.delete(token);
  }

  /** The job's processes at one instant, those of jobs inside it too. There is no list once the job is closed. */
  pidsIn(token: string): number[] | undefined {
    return this.#with(token, TO_QUERY, job => {
      for (let room = 64; ; room *= 8) {
        const list = Buffer.alloc(8 + room * 8);
        try {
          this.#win32.must('QueryInformationJobObject', job, PIDS, list, list.length, null);
        } catch (error) {
          if (failedWith(error, MORE_DATA)) continue;
          throw error;
        }
        return Array.from({length: list.readUInt32LE(4)}, (_, index) => list.readUInt32LE(8 + index * 8));
      }
    });
  }

  /** Ends all its processes at once. */
  terminate(token: string): void {
    this.#with(token, TO_TERMINATE, job => this.#win32.must('TerminateJobObject', job, KILLED));
  }

  /** The tokens of the ranges that this process runs inside. */
  around(): string[] {
    const {call} = this.#win32;
    const [self, isInAny]: [Handle, Out<number>] = [call.GetCurrentProcess(), [0]];
    call.IsProcessInJob(self, 0, isInAny);
    if (isInAny[0] === 0) return [];
    const tokens = this.#globalNames().flatMap(name => (name.startsWith(PREFIX) ? name.slice(PREFIX.length) : []));
    return tokens.filter(token => {
      try {
        const isIn: Out<number> = [0];
        this.#with(token, TO_QUERY, job => call.IsProcessInJob(self, job, isIn));
        return isIn[0] !== 0;
      } catch {
        // Another user's.
        return false;
      }
    });
  }

  #with<Result>(token: string, access: number, use: (job: Handle) => Result): Result | undefined {
    try {
      return this.#win32.using(this.#win32.must('OpenJobObjectW', access, 0, nameOf(token)), use);
    } catch (error) {
      if (failedWith(error, NOT_FOUND)) return undefined;
      throw error;
    }
  }

  /** Windows has no call that names the jobs of a process, but it lists all named objects. */
  #globalNames(): string[] {
    const win32 = this.#win32;
    const path = Buffer.from('\\BaseNamedObjects', 'utf16le');
    const counted = Buffer.alloc(16);
    counted.writeUInt16LE(path.length, 0);
    counted.writeUInt16LE(path.length, 2);
    counted.writeBigUInt64LE(win32.addressOf(path), 8);
    const attributes = Buffer.alloc(48);
    attributes.writeUInt32LE(attributes.length, 0);
    attributes.writeBigUInt64LE(win32.addressOf(counted), 16);
    const opened: Out<Handle> = [0];
    if (win32.call.NtOpenDirectoryObject(opened, 0x1, attributes, 0, 0, 0) !== 0) return [];
    return win32.using(opened[0], directory => {
      const [names, entry, place]: [string[], Buffer, Out<number>] = [[], Buffer.alloc(2 ** 17), [0]];
      while (win32.call.NtQueryDirectoryObject(directory, entry, entry.length, 1, 0, place, null) === 0)
        names.push(win32.countedText(entry));
      return names;
    });
  }
}

function nameOf(token: string): string {
  return `Global\\${PREFIX}${token}`;
}
