import type {Failure} from './failure.js';

/** Whether `version` is `least` or later. One that cannot be read is not. */
export function isAtLeast(version: string | undefined, least: string): boolean {
  // Not `localeCompare`, whose first use takes longer than all else that a call does before its prompt.
  const [found, needed] = [version ?? '', least].map(each => /^(\d+)\.(\d+)\.(\d+)/.exec(each)?.slice(1).map(Number));
  const differences = found?.map((part, place) => part - Number(needed?.[place]));
  return differences !== undefined && (differences.find(difference => difference !== 0) ?? 0) >= 0;
}

type Shortfall = {
  agent: string;
  found: string | undefined;
  needed: string;
  /** What it is too old for, such as "the level read-only". */
  purpose: string;
  /** The command that upgrades the agent. */
  upgrade: string;
};

export function tooOld({agent, found, needed, purpose, upgrade}: Shortfall): Failure {
  const name = found ? `${agent} ${found}` : `This ${agent}, which did not say its version,`;
  const message = `${name} is too old for ${purpose}, which needs ${needed} or later. Upgrade it with "${upgrade}".`;
  return {type: 'failed', code: 'UNSUPPORTED', reason: 'version', message};
}
