import {createHash} from 'node:crypto';
import {existsSync, readlinkSync} from 'node:fs';
import {hostname} from 'node:os';
import type {Clock} from '../../time/clock.js';
import type {Place, Platform} from '../platform.js';
import type {ProcessTable} from '../table.js';
import {ShellGuardian} from './guardian.js';
import {openKeyboard} from './keyboard.js';
import {Marker} from './marker.js';
import {startDetached, startHelper} from './outside.js';
import * as files from './private-files.js';
import {procfsTable, shown} from './procfs.js';
import {psTable} from './ps.js';
import {run} from './run.js';
import {spawnInSession} from './spawn.js';
import {hasUnreadInput} from './unread-input.js';

const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Linux through procfs, and other systems through `ps`. */
export function posixPlatform(clock: Clock, table?: ProcessTable): Platform {
  const marker = new Marker();
  const hasProcfs = process.platform === 'linux' && existsSync('/proc/self/stat');
  let place: Place | undefined;
  return {
    table: table ?? (hasProcfs ? procfsTable('/proc', marker.canTag) : psTable()),
    guardian: new ShellGuardian(marker, clock),
    place() {
      place ??= readPlace();
      return place;
    },
    nestingDepth: () => marker.depth(),
    learnNestingDepth: async () => (hasProcfs ? undefined : marker.learnDepthFrom(psTable())),
    ownRanges: () => marker.own(hasProcfs ? undefined : psTable()),
    launch: launch => spawnInSession(marker.inside(launch.token, launch), launch.cwd),
    detach: (program, log) => startDetached(program, log, marker),
    startHelper: (program, args = []) => startHelper(program, args, marker),
    run,
    shell: command => ({file: '/bin/sh', args: ['-c', command]}),
    onStopSignal(stop) {
      for (const signal of STOP_SIGNALS) process.on(signal, stop);
      return () => {
        for (const signal of STOP_SIGNALS) process.off(signal, stop);
      };
    },
    openKeyboard: () => openKeyboard(hasProcfs),
    hasUnreadInput: until => hasUnreadInput(until, clock),
    files,
  };
}

function readPlace(): Place {
  // Hashed, because a machine id is meant to stay private. Clones of one image differ in name alone.
  const machine = createHash('sha256').update(`${shown('/etc/machine-id').trim()} ${hostname()}`);
  return {
    machine: machine.digest('hex').slice(0, 16),
    boot: shown('/proc/sys/kernel/random/boot_id').trim(),
    pidNamespace: shown('/proc/self/ns/pid', readlinkSync),
  };
}
