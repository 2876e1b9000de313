import {AgentRefusal, asString, type Permissions} from '../../src/provider.js';
import type {Failure} from '../failure.js';
import {isAtLeast, tooOld} from '../versions.js';

/** The first that takes the profile which keeps allow rules inside the sandbox. */
const SUPPORTED = '0.136.0';
/** The oldest that is known to work where there is no level to hold. */
const OLDEST = '0.120.0';
/** What a Codex that was built from source calls itself. */
const UNRELEASED = '0.0.0';
/** How a Codex with no `app-server` fails: it rejects the word, or takes it for a prompt and looks for a terminal. */
const NO_APP_SERVER =
  /(unrecognized subcommand|unexpected argument) '(app-server)'|^Error: (No such device or address|std(in|out) is not a terminal)/m;

/** `undefined` where the version says nothing of the program's age. */
export function isSupported(version: string | undefined): boolean | undefined {
  return version === UNRELEASED || !/^\d+\.\d+\.\d+/.test(version ?? '') ? undefined : isAtLeast(version, SUPPORTED);
}

export function versionOf(userAgent: unknown): string | undefined {
  return /^[^/]*\/(\S+)/.exec(asString(userAgent))?.[1];
}

export function refusalOf(version: string | undefined, permissions: Permissions): Failure | undefined {
  if (isSupported(version) !== false) return undefined;
  if (!isAtLeast(version, OLDEST)) return tooOldFor(version, 'the bridge');
  return permissions === 'full' ? undefined : tooOldFor(version, `the level ${permissions}`);
}

export function refusalOfExit(stderr: string): Failure | undefined {
  return NO_APP_SERVER.test(stderr) ? tooOldFor(undefined, 'the bridge') : undefined;
}

export function tooOldFor(found: string | undefined, purpose: string): Failure {
  return tooOld({agent: 'Codex', found, needed: SUPPORTED, purpose, upgrade: 'npm i -g @openai/codex@latest'});
}

/** Whether Codex refused a request because it does not know the method, or one of its values. */
export function isUnknownRequest(error: unknown): boolean {
  return error instanceof AgentRefusal && (error.code === -32601 || error.message.startsWith('Invalid request: '));
}
