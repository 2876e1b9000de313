import {existsSync, realpathSync} from 'node:fs';
import {messageOf} from '../../../base/errors.js';
import {findProgram} from '../../program.js';
import type {Bounds, Sandbox, SandboxFinding, SandboxSearch} from '../../sandbox.js';
import {outputOf} from '../ask.js';
import {SYSTEM_PATH} from '../marker.js';
import {bubblewrap} from './bubblewrap.js';
import {seatbelt} from './seatbelt.js';

const SEATBELT = '/usr/bin/sandbox-exec';
const TRIAL_MS = 10_000;
const STARTED = 'It has started.';
const NOTHING: Bounds = {writable: [], locked: [], hidden: [], sockets: () => [], shown: [], network: false};
/** What the agents' sandboxes ask of bubblewrap. */
const AS_AGENTS_DO = ['--unshare-user', '--unshare-net', '--ro-bind', '/', '/', '--dev', '/dev', '--'];
const INSTALL = 'bubblewrap is not installed. Install that package, as with "apt install bubblewrap"';
const NAMESPACES =
  'Bubblewrap needs user namespaces. Allow them for this user or container; on Ubuntu, load the AppArmor profile bwrap-userns-restrict';

/** Finds the first sandbox in which a program really starts. One that has started is not tried again. */
export function sandboxFinder(): (search: SandboxSearch) => Promise<SandboxFinding> {
  const found = new Map<string, Promise<SandboxFinding>>();
  return async search => {
    const programs = process.platform === 'darwin' ? [SEATBELT] : copiesOfBubblewrap(search);
    const key = [search.home, ...programs].join('\0');
    const trying =
      found.get(key) ?? (programs[0] === SEATBELT ? trySeatbelt(search.home) : tryBubblewrap(programs, search.home));
    found.set(key, trying);
    const finding = await trying;
    if ('problem' in finding) found.delete(key);
    return finding;
  };
}

function copiesOfBubblewrap({spares, writable}: SandboxSearch): string[] {
  const installed = [SYSTEM_PATH, process.env.PATH].flatMap(path => findProgram('bwrap', path).path ?? []);
  const programs = [...installed, ...spares].filter(existsSync).map(path => realpathSync(path));
  return [...new Set(programs)].filter(path => !writable.some(folder => path.startsWith(`${folder}/`)));
}

async function trySeatbelt(home: string): Promise<SandboxFinding> {
  const wrap = seatbelt(SEATBELT);
  const refusal = await refusalOf(wrap, home);
  return refusal === undefined
    ? {name: 'sandbox-exec', wrap, nests: async () => false}
    : {problem: `${refusal}. A sandbox of macOS cannot start inside another, so run the bridge outside that`};
}

async function tryBubblewrap(programs: string[], home: string): Promise<SandboxFinding> {
  let refusal: string | undefined;
  for (const name of programs) {
    for (const wrap of [bubblewrap(name, true), bubblewrap(name, false)]) {
      refusal = await refusalOf(wrap, home);
      if (refusal !== undefined) continue;
      let nested: Promise<string | undefined> | undefined;
      const nests = async (): Promise<boolean> => {
        nested ??= refusalOf(wrap, home, [name, ...AS_AGENTS_DO]);
        return (await nested) === undefined;
      };
      return {name, wrap, nests};
    }
  }
  return {problem: refusal === undefined ? INSTALL : `${refusal}. ${NAMESPACES}`};
}

/** `inner` is a further sandbox to start inside. */
async function refusalOf(wrap: Sandbox, HOME: string, inner: string[] = []): Promise<string | undefined> {
  try {
    const [first = '', ...rest] = [...inner, '/bin/sh', '-c', `echo ${STARTED}`];
    const {file, args, env} = wrap({file: first, args: rest, env: {...process.env, HOME}}, NOTHING);
    const output = String(await outputOf('/bin/sh', ['-c', 'exec "$@" 2>&1', 'sh', file, ...args], env, TRIAL_MS));
    return output.includes(STARTED) ? undefined : `"${output.trim().split('\n')[0]?.replace(/\.$/, '')}"`;
  } catch (error) {
    return messageOf(error).split('\n')[0];
  }
}
