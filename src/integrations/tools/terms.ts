// On which terms an operator lets a model make calls.

import {formatDuration} from '../../base/duration.js';
import type {Grants} from '../../config/standing-grants.js';
import type {Permissions, Provider} from '../../contract.js';
import {checkAddedFolders} from '../../request/added-folders.js';
import {type Excess, type Limits, Policy} from '../../request/policy.js';
import type {CallRequest} from '../../request/request.js';

export type Terms = Pick<
  CallRequest,
  'approvals' | 'approvalMs' | 'checkPermissions' | 'reviewPermissions' | 'failOn' | 'rounds'
> & {
  /** Which kind of server this is. It knows the calls of its kind again after a restart. */
  kind: 'mcp' | 'dsh';
  providers: readonly Provider[];
  /** The most that a call may have. */
  permissions: Permissions;
  timeoutMs: number;
  /** For what the model leaves out. */
  defaults: Partial<CallRequest>;
  /** For every call. A model cannot ask for one. */
  grants: Grants;
  /** For every call that may write. */
  check?: string;
  review?: string[];
  /** A model may ask for a call's work to land. */
  land?: boolean;
  /** The folders in which a call has `trust`. */
  trusted: string[];
  /** Calls run in workers. */
  detaches: boolean;
};

/** `folders` are the real ones that the model is allowed. */
export function policyOf(terms: Terms, folders: readonly string[]): Policy {
  const {permissions, timeoutMs, grants, trusted, check, checkPermissions, reviewPermissions, land} = terms;
  const commands = check === undefined ? [] : [check];
  const limits = {
    ...grants,
    addDirs: checkAddedFolders(grants.addDirs ?? [], folders[0] ?? '.'),
    trust: grants.trust || trusted,
    folders,
    permissions,
    timeoutMs,
    commands,
    checkPermissions,
    reviewPermissions,
    land,
  };
  return new Policy(limits, refusalOf);
}

/** A model can choose only the folder, the level and the deadline. */
function refusalOf({option, value}: Excess, {folders, permissions, timeoutMs}: Required<Limits>): string {
  if (option === 'cwd')
    return `The folder ${value} is outside the allowed ones: ${folders.join(', ')}. Work in one of them, or ask the user to add it with the server's --folder.`;
  const [name, asked, most] =
    option === 'timeoutMs'
      ? ['timeout', formatDuration(Number(value)), formatDuration(timeoutMs)]
      : [option, value, permissions];
  return `\`${name}\` ${asked} is above this server's ceiling, ${most}. Ask for less, or ask the user to raise its --${name}.`;
}
