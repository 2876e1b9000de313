// Claude Code's settings, for its own provider and for its ACP adapter.
import {join} from 'node:path';
import type {Frame, Setup} from '../src/provider.js';

export const CLAUDE_PROJECT_FILES = [
  '.mcp.json',
  ...['settings.json', 'settings.local.json', 'skills', 'agents', 'commands', 'hooks'].map(name => `.claude/${name}`),
];

/**
 * The level, as the setting `sandbox`. Each `false` overrides a switch that the user may have turned on. The control sockets
 * are hidden as well, since the switch for sockets needs a filter which not every system has.
 */
export function claudeSandboxOf(setup: Setup): Frame {
  const {cwd, permissions, network, addDirs = [], lockedPaths = [], hiddenPaths = [], controlSockets} = setup;
  const canWrite = permissions === 'workspace-write';
  // Its agent may commit, so of the git folder only the settings are locked.
  const isGitFolder = (path: string): boolean =>
    path === join(cwd, '.git') && lockedPaths.includes(join(path, 'config'));
  const denyWrite = canWrite ? lockedPaths.filter(path => !isGitFolder(path)) : [cwd, ...addDirs];
  return {
    enabled: true,
    autoAllowBashIfSandboxed: canWrite,
    filesystem: {
      disabled: false,
      denyWrite,
      denyRead: [...hiddenPaths, controlSockets ?? []].flat(),
    },
    network: {allowAllUnixSockets: false, ...(network && {allowedDomains: ['*']})},
  };
}
