// Who may open a file, a folder or a pipe. Windows writes that down in a text form, SDDL.
import {withProcess} from './processes.js';
import type {Handle, Out, Pointer, Win32} from './win32.js';

const OWNER = 0x1;
const ACCESS_LIST = 0x4;
const NOT_INHERITED = 0x8000_0000;
const READ_AND_WRITE = 0xc000_0000;
const OPEN_EXISTING = 3;
/** So that a stranger's pipe cannot act in this user's name. */
const ANONYMOUSLY = 0x10_0000;
const TOKEN_QUERY = 0x8;
const TOKEN_USER = 1;
/** The system and its administrators can open anything, as root can. The last two stand for the owner. */
const ABOVE_ALL = ['SY', 'BA', 'CO', 'OW'];

export class Access {
  readonly #win32: Win32;
  readonly #sid: string;
  /** This user in SDDL: that number, or two letters for a built-in account. */
  readonly #user: string;

  constructor(win32: Win32) {
    this.#win32 = win32;
    this.#sid = this.#sidOf(win32.call.GetCurrentProcess());
    this.#user = this.#withDescriptor(`O:${this.#sid}`, descriptor => this.#textOf(descriptor, OWNER)).slice(2);
  }

  /** What an administrator makes belongs to the administrators. */
  isOwn(path: string): boolean {
    return [this.#user, 'BA', 'SY'].includes(this.#read(path, OWNER).slice(2));
  }

  /** Whether only this user is let in, now and to what is made there later. With no list at all, everyone is. */
  isPrivate(path: string): boolean {
    const list = this.#read(path, ACCESS_LIST);
    const allowed = [...list.matchAll(/\((\w+);[^;]*;[^;]*;[^;]*;[^;]*;([^;)]*)/g)].filter(([, kind]) => kind !== 'D');
    return (
      this.isOwn(path) &&
      allowed.length > 0 &&
      allowed.every(([, , who = '']) => [this.#user, ...ABOVE_ALL].includes(who))
    );
  }

  /** Whether a process of this user listens on it. Throws if none listens, or that cannot be told. */
  isOwnPipe(pipe: string): boolean {
    const win32 = this.#win32;
    const handle = win32.call.CreateFileW(pipe, READ_AND_WRITE, 0, null, OPEN_EXISTING, ANONYMOUSLY, null);
    if (handle === -1) throw win32.lastError('CreateFileW');
    const server: Out<number> = [0];
    win32.using(handle, () => win32.must('GetNamedPipeServerProcessId', handle, server));
    return withProcess(win32, server[0], process => this.#sidOf(process)) === this.#sid;
  }

  /** Private from its first moment. */
  makeFolder(path: string): void {
    this.#withDescriptor(this.#privateList, descriptor => {
      const attributes = Buffer.alloc(24);
      attributes.writeUInt32LE(attributes.length, 0);
      attributes.writeBigUInt64LE(descriptor ?? 0n, 8);
      this.#win32.must('CreateDirectoryW', path, attributes);
    });
  }

  makePrivate(path: string): void {
    this.#withDescriptor(this.#privateList, descriptor =>
      this.#win32.must('SetFileSecurityW', path, ACCESS_LIST + NOT_INHERITED, descriptor),
    );
  }

  get #privateList(): string {
    return `D:P(A;OICI;FA;;;${this.#user})(A;OICI;FA;;;SY)`;
  }

  #read(path: string, part: number): string {
    const descriptor = Buffer.alloc(2 ** 17);
    this.#win32.must('GetFileSecurityW', path, part, descriptor, descriptor.length, [0]);
    return this.#textOf(descriptor, part);
  }

  #textOf(descriptor: Pointer | Buffer, part: number): string {
    const text: Out<Pointer> = [null];
    this.#win32.must('ConvertSecurityDescriptorToStringSecurityDescriptorW', descriptor, 1, part, text, null);
    return this.#win32.takeText(text[0]);
  }

  #withDescriptor<Result>(text: string, use: (descriptor: Pointer) => Result): Result {
    const descriptor: Out<Pointer> = [null];
    this.#win32.must('ConvertStringSecurityDescriptorToSecurityDescriptorW', text, 1, descriptor, null);
    try {
      return use(descriptor[0]);
    } finally {
      this.#win32.call.LocalFree(descriptor[0]);
    }
  }

  #sidOf(process: Handle): string {
    const win32 = this.#win32;
    const [token, user, text]: [Out<Handle>, Buffer, Out<Pointer>] = [[0], Buffer.alloc(256), [null]];
    win32.must('OpenProcessToken', process, TOKEN_QUERY, token);
    win32.using(token[0], handle => win32.must('GetTokenInformation', handle, TOKEN_USER, user, user.length, [0]));
    // The number follows the 16 bytes that point at it.
    win32.must('ConvertSidToStringSidW', user.subarray(16), text);
    return win32.takeText(text[0]);
  }
}
