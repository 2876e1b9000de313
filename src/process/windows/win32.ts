// The calls into Windows, under the names of its own documentation.
import type {LibraryHandle} from 'koffi';
import {BridgeError, messageOf} from '../../base/errors.js';
import {ownDependency} from '../../own-files.js';

export type Handle = number;
/** What a call writes its result to. */
export type Out<Value> = [Value];
/** Memory of the system's, or none. */
export type Pointer = bigint | null;

export const NOT_FOUND = 2;
export const ACCESS_DENIED = 5;
export const INVALID_PARAMETER = 87;
export const ALREADY_EXISTS = 183;
export const MORE_DATA = 234;

type Functions = Record<string, (...args: unknown[]) => number>;

// Handles and pointers are given as integers. The layouts of structures in this folder are those of x64 and ARM64.
const SIGNATURES = {
  'kernel32.dll': {
    CloseHandle: 'int (intptr_t)',
    CreateDirectoryW: 'int (str16, void *)',
    CreateFileW: 'intptr_t (str16, uint32, uint32, void *, uint32, uint32, void *)',
    CreateJobObjectW: 'intptr_t (void *, str16)',
    CreateProcessW: 'int (str16, void *, void *, void *, int, uint32, void *, str16, void *, void *)',
    DeleteProcThreadAttributeList: 'void (void *)',
    FormatMessageW: 'uint32 (uint32, void *, uint32, uint32, void *, uint32, void *)',
    AssignProcessToJobObject: 'int (intptr_t, intptr_t)',
    GetCurrentProcess: 'intptr_t ()',
    GetExitCodeProcess: 'int (intptr_t, _Out_ uint32 *)',
    GetLastError: 'uint32 ()',
    GetNamedPipeServerProcessId: 'int (intptr_t, _Out_ uint32 *)',
    GetProcessTimes: 'int (intptr_t, void *, void *, void *, void *)',
    GetStdHandle: 'intptr_t (int)',
    InitializeProcThreadAttributeList: 'int (void *, uint32, uint32, _Inout_ size_t *)',
    IsProcessInJob: 'int (intptr_t, intptr_t, _Out_ int *)',
    LocalFree: 'void (void *)',
    OpenJobObjectW: 'intptr_t (uint32, int, str16)',
    OpenProcess: 'intptr_t (uint32, int, uint32)',
    PeekNamedPipe: 'int (intptr_t, void *, uint32, void *, _Out_ uint32 *, void *)',
    QueryFullProcessImageNameW: 'int (intptr_t, uint32, void *, _Inout_ uint32 *)',
    QueryInformationJobObject: 'int (intptr_t, int, void *, uint32, void *)',
    SetHandleInformation: 'int (intptr_t, uint32, uint32)',
    SetInformationJobObject: 'int (intptr_t, int, void *, uint32)',
    TerminateJobObject: 'int (intptr_t, uint32)',
    TerminateProcess: 'int (intptr_t, uint32)',
    UpdateProcThreadAttribute: 'int (void *, uint32, size_t, void *, size_t, void *, void *)',
    WaitForSingleObject: 'uint32 (intptr_t, uint32)',
  },
  'advapi32.dll': {
    ConvertSecurityDescriptorToStringSecurityDescriptorW: 'int (void *, uint32, uint32, _Out_ void **, void *)',
    ConvertSidToStringSidW: 'int (void *, _Out_ void **)',
    ConvertStringSecurityDescriptorToSecurityDescriptorW: 'int (str16, uint32, _Out_ void **, void *)',
    GetFileSecurityW: 'int (str16, uint32, void *, uint32, _Out_ uint32 *)',
    GetTokenInformation: 'int (intptr_t, int, void *, uint32, _Out_ uint32 *)',
    OpenProcessToken: 'int (intptr_t, uint32, _Out_ intptr_t *)',
    SetFileSecurityW: 'int (str16, uint32, void *)',
  },
  'ntdll.dll': {
    // Each `int` at an end is padding. Wine 10 reads six arguments of any system call, and koffi's stack would end before them.
    NtOpenDirectoryObject: 'int (_Out_ intptr_t *, uint32, void *, int, int, int)',
    NtQueryDirectoryObject: 'int (intptr_t, void *, uint32, uint8, uint8, _Inout_ uint32 *, void *)',
    NtQuerySystemInformation: 'int (int, void *, uint32, _Out_ uint32 *, int, int)',
    NtQueryInformationProcess: 'int (intptr_t, int, void *, uint32, void *)',
  },
  // Node's own libuv, which alone can turn a handle into a descriptor for a stream.
  node: {
    uv_get_osfhandle: 'intptr_t (int)',
    uv_pipe: 'int (void *, int, int)',
  },
} as const;

type Libraries = typeof SIGNATURES;
type Name = {[Library in keyof Libraries]: keyof Libraries[Library]}[keyof Libraries];
type Koffi = typeof import('koffi');

export class Win32 {
  readonly call: Record<Name, Functions[string]>;
  readonly #koffi: Koffi;

  constructor() {
    this.#koffi = loadKoffi();
    const declared = Object.entries(SIGNATURES).flatMap(([name, signatures]) =>
      declare(this.#koffi.load(name === 'node' ? process.execPath : name), signatures),
    );
    this.call = Object.fromEntries(declared) as Win32['call'];
  }

  /** Makes a call that gives zero for a failure, and throws the system's words for that. */
  must(name: Name, ...args: unknown[]): number {
    const result = this.call[name](...args);
    if (result === 0) throw this.lastError(name);
    return result;
  }

  lastError(name: Name): Win32Error {
    const code = this.call.GetLastError();
    const words = Buffer.alloc(1024);
    const FROM_SYSTEM_AS_IT_IS = 0x1200;
    const length = this.call.FormatMessageW(FROM_SYSTEM_AS_IT_IS, null, code, 0, words, words.length / 2, null);
    return new Win32Error(
      code,
      `${words.toString('utf16le', 0, length * 2).replace(/[.\s]+$/, '')} (error ${code} of ${name})`,
    );
  }

  /** Gives what `use` gives, and closes the handle. */
  using<Result>(handle: Handle, use: (handle: Handle) => Result): Result {
    try {
      return use(handle);
    } finally {
      this.call.CloseHandle(handle);
    }
  }

  /** The buffer has to be kept for as long as its address is in use. */
  addressOf(buffer: Buffer): bigint {
    return this.#koffi.address(buffer);
  }

  /** The text that a call has allocated. It is freed. */
  takeText(text: Pointer): string {
    try {
      return this.#koffi.decode(text, 'char16_t', -1);
    } finally {
      this.call.LocalFree(text);
    }
  }

  /** The text of the UNICODE_STRING at the start of a buffer that also holds its characters. */
  countedText(buffer: Buffer): string {
    const start = Number(buffer.readBigUInt64LE(8) - this.addressOf(buffer));
    return buffer.toString('utf16le', start, start + buffer.readUInt16LE(0));
  }
}

class Win32Error extends Error {
  readonly number: number;

  constructor(number: number, message: string) {
    super(message);
    this.number = number;
  }
}

export function failedWith(error: unknown, ...numbers: number[]): boolean {
  return error instanceof Win32Error && numbers.includes(error.number);
}

function declare(library: LibraryHandle, signatures: Record<string, string>): [string, Functions[string]][] {
  return Object.entries(signatures).map(([name, signature]) => [
    name,
    library.func(signature.replace(' ', ` ${name}`)),
  ]);
}

function loadKoffi(): Koffi {
  if (process.arch === 'ia32') throw new BridgeError('UNSUPPORTED', 'On Windows, subagent-bridge needs a 64-bit Node.');
  try {
    return ownDependency<Koffi>('koffi');
  } catch (error) {
    if (error instanceof BridgeError) throw error;
    const cause = messageOf(error).split('\n', 1)[0];
    const message = `On Windows, subagent-bridge needs the package koffi, which could not be loaded (${cause}). Install subagent-bridge again, with its optional dependencies.`;
    throw new BridgeError('UNSUPPORTED', message);
  }
}
