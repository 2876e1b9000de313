import {createRequire} from 'node:module';
import {BridgeError} from './base/errors.js';

const NOT_FOUND =
  'subagent-bridge cannot find its own files. If it is bundled, leave the package "subagent-bridge" external (in esbuild: --external:subagent-bridge); otherwise install it again';

/** The path of a program in `bin`. */
export function ownProgram(name: 'journal' | 'player' | 'reaper' | 'relay' | 'schema-check' | 'worker'): string {
  try {
    return createRequire(import.meta.url).resolve(`#subagent-bridge-${name}`);
  } catch {
    throw new BridgeError('UNSUPPORTED', NOT_FOUND);
  }
}

/** Loads a dependency that few paths need. */
export function ownDependency<Module>(name: string): Module {
  try {
    return createRequire(import.meta.url)(name);
  } catch (error) {
    ownProgram('worker');
    throw error;
  }
}
