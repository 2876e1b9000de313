// Standard input may belong to the `while read` loop around this command, so not a byte of it is read here.
// Even `process.stdin` is left alone, since opening it makes a pipe non-blocking for all who share it.
import {spawn} from 'node:child_process';
import type {BigIntStats} from 'node:fs';
import type {Clock} from '../../base/clock.js';
import {statOf} from '../descriptor.js';
import {findProgram} from '../program.js';
import {SYSTEM_PATH} from './marker.js';

/** Starting a process holds up this one for a moment, so the agent's start goes first. */
const LOOK_AFTER_MS = 50;

const FIONREAD = process.platform === 'linux' && !/ppc|mips/.test(process.arch) ? 0x541b : 0x4004667f;

/**
 * Node cannot ask how many bytes wait in a pipe, and Perl can. This sleeps until descriptor 3 has something to say or
 * its own input is closed, and then exits with 0 if there are any.
 */
const PROBE = `vec($ready, $_, 1) = 1 for 0, 3; select($ready, undef, undef, undef);
open(INPUT, "<&=3") and ioctl(INPUT, ${FIONREAD}, $bytes = pack("i", 0)); exit(unpack("i", $bytes) > 0 ? 0 : 1)`;

export async function hasUnreadInput(done: Promise<unknown>, clock: Clock): Promise<boolean> {
  const input = statOf(0);
  if (!canHoldInput(input)) return false;
  await Promise.race([done, new Promise<void>(resolve => clock.after(LOOK_AFTER_MS, resolve, {unref: true}))]);
  const perl = findProgram('perl', SYSTEM_PATH).path;
  // A shell's pipe is there for a reason. A socket is what programs give a child, whether or not they write to it.
  if (!perl) return input.size > 0 || input.isFIFO();
  const probe = spawn(perl, ['-e', PROBE], {cwd: '/', env: {}, stdio: ['pipe', 'ignore', 'ignore', 0]});
  void done.then(() => probe.stdin?.destroy());
  return new Promise((resolve, reject) => probe.on('error', reject).on('exit', code => resolve(code === 0)));
}

function canHoldInput(input: BigIntStats): boolean {
  return input.isFIFO() || input.isSocket() || (input.isFile() && input.size > 0);
}
