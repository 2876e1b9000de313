import {homedir} from 'node:os';
import {isAbsolute, join, resolve} from 'node:path';

/** The bridge's folder under an XDG base. A relative base is ignored: it would point into the working folder. */
export function xdgFolder(variable: string, underHome: string): string {
  const base = process.env[variable] ?? '';
  return join(isAbsolute(base) ? base : join(homedir(), underHome), 'subagent-bridge');
}

export function stateDirOf(given: string | undefined): string {
  return resolve(given ?? (process.env.SUBAGENT_BRIDGE_STATE_DIR || xdgFolder('XDG_STATE_HOME', '.local/state')));
}
