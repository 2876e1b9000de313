import {existsSync} from 'node:fs';
import {Census} from './census.js';
import {type Clock, systemClock} from './clock.js';
import {Guardian} from './guardian.js';
import {procfsTable} from './procfs.js';
import {psTable} from './ps.js';
import type {ProcessTable} from './table.js';

/** All that a call needs of the machine. */
export type System = {clock: Clock; census: Census; guardian: Guardian};

/** What tests replace. */
export type SystemSeams = {clock?: Clock; table?: ProcessTable};

export function createSystem({clock = systemClock, table = nativeTable()}: SystemSeams = {}): System {
  return {clock, census: new Census(table, clock), guardian: new Guardian()};
}

function nativeTable(): ProcessTable {
  return process.platform === 'linux' && existsSync('/proc/self/stat') ? procfsTable() : psTable();
}
