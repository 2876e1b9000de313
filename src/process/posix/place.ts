import {spawnSync} from 'node:child_process';
import {readlinkSync} from 'node:fs';
import {hostname} from 'node:os';
import {machineOf} from '../host.js';
import type {Place} from '../platform.js';
import {shown} from './procfs.js';

const ASK_MS = 2000;
const UUID = '[\\dA-F]{8}(?:-[\\dA-F]{4}){3}-[\\dA-F]{12}';

/** Clones of one Linux image differ in name alone. Other systems have only the name here. */
export function placeByName(): Place {
  return {
    machine: machineOf(`${shown('/etc/machine-id').trim()} ${hostname()}`),
    boot: shown('/proc/sys/kernel/random/boot_id').trim(),
    pidNamespace: shown('/proc/self/ns/pid', readlinkSync),
  };
}

/** For macOS, which changes its host name with the network. */
export function placeByIds(): Place | undefined {
  const boot = idFrom('/usr/sbin/sysctl', ['-n', 'kern.bootsessionuuid'], '^');
  const machine = boot && idFrom('/usr/sbin/ioreg', ['-rd1', '-c', 'IOPlatformExpertDevice'], '"IOPlatformUUID" = "');
  return boot ? {machine: machine ? machineOf(machine) : placeByName().machine, boot, pidNamespace: ''} : undefined;
}

function idFrom(program: string, args: string[], before: string): string | undefined {
  const {stdout} = spawnSync(program, args, {env: {}, encoding: 'utf8', timeout: ASK_MS, killSignal: 'SIGKILL'});
  return new RegExp(`${before}(${UUID})`, 'i').exec(stdout ?? '')?.[1];
}
