import {realpathSync} from 'node:fs';
import type {Provider} from '../contract.js';
import {checkAddedFolders} from '../request/added-folders.js';
import {futureFolder, isInside, pathOf} from '../request/folder.js';
import type {CallRequest} from '../request/request.js';

export const GRANTS = ['network', 'addDirs', 'allow', 'trust'] as const;
export type Grants = Pick<CallRequest, (typeof GRANTS)[number]>;

/** So that a host refuses a missing folder when it starts, and not at each call. */
export function checkGrants({network, addDirs = [], allow = [], trust}: Grants): Grants {
  checkAddedFolders(addDirs, process.cwd());
  return {
    ...(network && {network}),
    ...(addDirs.length > 0 && {addDirs: addDirs.map(folder => pathOf(folder))}),
    ...(allow.length > 0 && {allow}),
    ...(trust && {trust}),
  };
}

/**
 * Of the grants that are set for every call, those that all these agents take. A grant permits and asks for nothing,
 * so an agent that has no use for one goes without it.
 */
export function standingGrants(grants: Grants, trusted: string[], providers: readonly Provider[], cwd = '.'): Grants {
  const all = {...grants, trust: grants.trust || isTrusted(trusted, cwd)};
  const taken = GRANTS.filter(grant => all[grant] && providers.every(({supports}) => supports.includes(grant)));
  return Object.fromEntries(taken.map(grant => [grant, all[grant]]));
}

/** By real paths, so that a link in a trusted folder does not pass the trust on. */
function isTrusted(trusted: string[], cwd: string): boolean {
  return realFolders(trusted).some(folder => isInside(folder, futureFolder(pathOf(cwd))));
}

/** Without those that are not there, such as a folder on another machine that shares the config file. */
export function realFolders(folders: string[]): string[] {
  return folders.flatMap(folder => {
    try {
      return realpathSync.native(folder);
    } catch {
      return [];
    }
  });
}
