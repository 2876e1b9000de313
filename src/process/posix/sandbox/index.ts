import {existsSync, realpathSync} from 'node:fs';
import {messageOf} from '../../../settlement/errors.js';
import {findProgram} from '../../program.js';
import type {Bounds, Sandbox, SandboxFinding} from '../../sandbox.js';
import {outputOf} from '../ask.js';
import {SYSTEM_PATH} from '../marker.js';
import {bubblewrap} from './bubblewrap.js';
import {seatbelt} from './seatbelt.js';

const SEATBELT = '/usr/bin/sandbox-exec';
const TRIAL_MS = 10_000;
const STARTED = 'It has started.';
const INSTALL = 'bubblewrap is not installed. Install that package, as with "apt install bubblewrap"';
const NAMESPACES =
  'Bubblewrap needs user namespaces. Allow them for this user or container; on Ubuntu, load the AppArmor profile bwrap-userns-restrict';

/** The first one in which a program really starts, within these bounds. `spares` are further copies of bubblewrap. */
export async function findSandbox(bounds: Bounds, spares: string[]): Promise<SandboxFinding> {
  if (process.platform === 'darwin') {
    const refusal = await refusalOf(seatbelt(SEATBELT), bounds);
    return refusal === undefined
      ? {name: 'sandbox-exec', sandbox: seatbelt(SEATBELT)}
      : {problem: `${refusal}. A sandbox of macOS cannot start inside another, so run the bridge outside that`};
  }
  const found = [SYSTEM_PATH, process.env.PATH].flatMap(path => findProgram('bwrap', path).path ?? []);
  const programs = [...found, ...spares].filter(existsSync).map(path => realpathSync(path));
  // One in a writable folder may be an agent's work.
  const trusted = programs.filter(path => !bounds.writable.some(folder => path.startsWith(`${folder}/`)));
  let refusal: string | undefined;
  for (const program of new Set(trusted)) {
    for (const sandbox of [bubblewrap(program, true), bubblewrap(program, false)]) {
      refusal = await refusalOf(sandbox, bounds);
      if (refusal === undefined) return {name: program, sandbox};
    }
  }
  return {problem: refusal === undefined ? INSTALL : `${refusal}. ${NAMESPACES}`};
}

async function refusalOf(sandbox: Sandbox, bounds: Bounds): Promise<string | undefined> {
  try {
    const {file, args, env} = sandbox({file: '/bin/sh', args: ['-c', `echo ${STARTED}`], env: process.env}, bounds);
    const output = String(await outputOf('/bin/sh', ['-c', 'exec "$@" 2>&1', 'sh', file, ...args], env, TRIAL_MS));
    return output.includes(STARTED) ? undefined : `"${output.trim().split('\n')[0]?.replace(/\.$/, '')}"`;
  } catch (error) {
    return messageOf(error).split('\n')[0];
  }
}
