import type {Provider} from '../contract.js';
import {checkAddedFolders} from '../request/added-folders.js';
import {isTrusted, pathOf} from '../request/folder.js';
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
