import {asString} from '../../src/provider.js';
import type {Failure} from '../failure.js';
import {tooOld} from '../versions.js';
import type {Control} from './control.js';
import type {Greeting} from './frames.js';

/** The first version that works at every level. */
export const SUPPORTED = '2.1.300';

/** Older versions leave it out of their greeting, and the oldest do not tell at all. */
export async function versionOf(control: Control, greeting: Greeting): Promise<string | undefined> {
  const stated = greeting.claude_code_version ?? (await control.attempt('get_binary_version'))?.version;
  return asString(stated) || undefined;
}

export function tooOldFor(purpose: string, found: string | undefined): Failure {
  return tooOld({agent: 'Claude Code', found, needed: SUPPORTED, purpose, upgrade: 'claude update'});
}
