import type {Invocation} from './platform.js';

/** What a program may do in the bridge's own sandbox. It may read all that is not hidden. Of two paths, the deeper one counts. */
export type Bounds = {
  /** Real paths. `locked` can only be read, also inside a folder that is writable or hidden. */
  writable: string[];
  locked: string[];
  hidden: string[];
  /** What must stay readable even if it lies in a folder that the sandbox replaces, such as the temporary one. */
  needed: string[];
  home: string;
  network: boolean;
};

/** Gives the same program, held to the bounds. */
export type Sandbox = (program: Invocation, bounds: Bounds) => Invocation;

/** `problem` has the cause and how to repair it. */
export type SandboxFinding = {name: string; sandbox: Sandbox} | {problem: string};

export type Rule = {path: string; access: 'write' | 'read' | 'none'};

/** In the order in which to apply them: each overrides those before. */
export function rulesOf({writable, locked, hidden}: Bounds): Rule[] {
  const all = (paths: string[], access: Rule['access']): Rule[] => paths.map(path => ({path, access}));
  return [...all(writable, 'write'), ...all(locked, 'read'), ...all(hidden, 'none')].sort(
    (one, other) => one.path.length - other.path.length,
  );
}
