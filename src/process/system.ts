import {randomInt, randomUUID} from 'node:crypto';
import {type Clock, systemClock} from '../base/clock.js';
import {timeSlicer} from '../base/time-slicer.js';
import {tokenOf} from './marks.js';
import type {Platform} from './platform.js';
import {posixPlatform} from './posix/index.js';
import type {ProcessTable} from './table.js';
import {windowsPlatform} from './windows/index.js';

/** `fraction` is from 0 up to 1. */
export type Randomness = {fraction(): number; uuid(): string};

/** One bridge's way to the machine. Nothing below `bridge/` gets at time, chance or the operating system otherwise. */
export type System = {
  clock: Clock;
  random: Randomness;
  platform: Platform;
  newToken(): string;
  /** To await before a step that blocks. Each kind has its own, so that no ending waits behind a crowd of beginnings. */
  timeSlice: Record<'admit' | 'spawn' | 'teardown' | 'record' | 'check', () => Promise<void>>;
};

/** What tests and the simulation replace. */
export type SystemParts = {clock?: Clock; random?: Randomness; table?: ProcessTable; platform?: Platform};

const FRACTIONS = 2 ** 47;
export const systemRandomness: Randomness = {fraction: () => randomInt(FRACTIONS) / FRACTIONS, uuid: randomUUID};

export function createSystem(parts: SystemParts = {}): System {
  const {clock = systemClock, random = systemRandomness, table} = parts;
  const {platform = process.platform === 'win32' ? windowsPlatform(clock) : posixPlatform(clock, table)} = parts;
  return {
    clock,
    random,
    platform,
    newToken: () => tokenOf(platform.nestingDepth() + 1, random.fraction),
    timeSlice: {
      admit: timeSlicer(),
      spawn: timeSlicer(),
      teardown: timeSlicer(),
      record: timeSlicer(),
      check: timeSlicer(),
    },
  };
}
