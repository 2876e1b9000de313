import {asString, type Frame, type Setup} from '../../src/provider.js';
import {foldersUpFrom} from '../paths.js';
import {isTrustedByCall} from './user-hooks.js';

/** As a flag, the trust lasts for this process and is not saved. Any of the folders may be the project's root. */
export function trustFlagsOf({trust, cwd}: Setup): string[] {
  if (trust === undefined) return [];
  const level = trust ? 'trusted' : 'untrusted';
  const entries = foldersUpFrom(cwd).map(folder => `${JSON.stringify(folder)}={trust_level="${level}"}`);
  return ['-c', `projects={${entries.join(',')}}`];
}

/**
 * The hooks that this call turns on or off. Codex runs one only once its hash is trusted, also in a trusted folder.
 * Below `full`, a `PermissionRequest` hook would answer an approval in the host's place.
 */
export function hookStatesFor(hooks: Frame[], setup: Setup): {state: Frame; filesOff: string[]} {
  const on = hooks.filter(hook => isTrustedByCall(hook, setup));
  const off = hooks.filter(({eventName}) => setup.permissions !== 'full' && eventName === 'permissionRequest');
  return {
    state: Object.fromEntries([
      ...on.map(({key, currentHash}) => [asString(key), {trusted_hash: currentHash}]),
      ...off.map(({key}) => [asString(key), {enabled: false}]),
    ]),
    filesOff: [...new Set(off.filter(({enabled}) => enabled !== false).map(({sourcePath}) => asString(sourcePath)))],
  };
}
