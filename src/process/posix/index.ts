import {existsSync} from 'node:fs';
import type {Clock} from '../../base/clock.js';
import {Guardian} from '../guardian.js';
import type {Place, Platform} from '../platform.js';
import {run, runNow} from '../run.js';
import {onIdleProcess, onStopSignal} from '../stop-signals.js';
import type {ProcessTable} from '../table.js';
import {leftToGuardian, startGuardian} from './guardian.js';
import {openKeyboard} from './keyboard.js';
import {Marker} from './marker.js';
import {RUNTIME, startDetached, startHelper} from './outside.js';
import {withOwnTmux} from './own-tmux.js';
import {placeByIds, placeByName} from './place.js';
import * as files from './private-files.js';
import {procfsTable} from './procfs.js';
import {psTable} from './ps.js';
import {sandboxFinder} from './sandbox/index.js';
import {ScannedRange} from './scanned-range.js';
import {Scanner} from './scanner.js';
import {spawnInSession} from './spawn.js';
import {hasUnreadInput} from './unread-input.js';

/** Linux through procfs, and other systems through `ps`. */
export function posixPlatform(clock: Clock, given?: ProcessTable): Platform {
  const hasProcfs = process.platform === 'linux' && existsSync('/proc/self/stat');
  const marker = new Marker();
  const table = given ?? (hasProcfs ? procfsTable('/proc', marker.canTag) : psTable());
  const scanner = new Scanner(table, clock);
  let places: [Place, ...Place[]] | undefined;
  return {
    table,
    guardian: new Guardian(() => startGuardian(marker), clock),
    leftToGuardian,
    places() {
      if (places) return places;
      const byIds = hasProcfs ? undefined : placeByIds();
      places = byIds ? [byIds, placeByName()] : [placeByName()];
      return places;
    },
    nestingDepth: () => marker.depth(),
    learnNestingDepth: async () => (hasProcfs ? undefined : marker.learnDepthFrom(psTable())),
    ownRanges: () => marker.own(hasProcfs ? undefined : psTable()),
    launch: launch => spawnInSession(marker.inside(launch.token, launch), launch.cwd),
    rangeOf: known => new ScannedRange(known, scanner),
    detach: (program, log) => startDetached(program, log, marker),
    startHelper: (program, args = []) => startHelper(program, args, marker),
    commandFor: program => [...RUNTIME, program],
    privateAddress: files.privateAddress,
    runNow,
    run: command => run({...command, ...marker.inside(command.token, command)}),
    shell: command => ({file: '/bin/sh', args: ['-c', command]}),
    findSandbox: sandboxFinder(),
    ownServers: withOwnTmux,
    onIdleProcess,
    onStopSignal,
    openKeyboard: () => openKeyboard(hasProcfs),
    hasUnreadInput: until => hasUnreadInput(until, clock),
    files,
  };
}
