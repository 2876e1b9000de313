import type {Invocation} from './platform.js';

/** What a program may do below `full`. It may read all that is not hidden. These are real paths, and of two the deeper counts. */
export type Bounds = {
  writable: string[];
  /** These stay read-only inside a writable folder. */
  locked: string[];
  hidden: string[];
  /** Sockets that start a program outside the sandbox, and folders of such. They are hidden too, and slow to find. */
  sockets(): string[];
  /** These stay readable inside a hidden folder, or one that the sandbox replaces, such as the temporary one. */
  shown: string[];
  /** Each is replaced with an empty folder, where the system can do that. */
  private?: string[];
  /** In each, what is there stays read-only, and what is added is thrown away, where the system can do that. */
  overlaid?: string[];
  /** Texts that the program will be given later. The paths in them stay readable, as do those in its arguments. */
  mentioned?: string[];
  network: boolean;
};

/** Gives the same program, held to the bounds. */
export type Sandbox = (program: Invocation, bounds: Bounds) => Invocation;

/** `spares` are further copies of the sandbox's program. None is taken from a `writable` folder, where it may be an agent's work. */
export type SandboxSearch = {home: string; writable: string[]; spares: string[]};

/** `nests` gives whether an agent's own sandbox can start inside this one. */
export type FoundSandbox = {name: string; wrap: Sandbox; nests(): Promise<boolean>};
/** `problem` has the cause and how to repair it. */
export type SandboxFinding = FoundSandbox | {problem: string};

export type Rule = {path: string; access: 'write' | 'read' | 'none'};

/** In the order in which to apply them: each overrides those before. */
export function rulesOf({writable, locked, hidden, sockets, shown}: Bounds): Rule[] {
  const all = (paths: string[], access: Rule['access']): Rule[] => paths.map(path => ({path, access}));
  const isBelow = (folders: string[]) => (path: string) => folders.some(folder => path.startsWith(`${folder}/`));
  const isOpen = isBelow(writable.filter(isBelow(hidden)));
  return [
    ...all(
      shown.filter(isBelow(hidden)).filter(path => !isOpen(path)),
      'read',
    ),
    ...all(writable, 'write'),
    ...all(locked.filter(isBelow(writable)), 'read'),
    ...all([...hidden, ...sockets()], 'none'),
  ].sort((one, other) => one.path.length - other.path.length);
}
