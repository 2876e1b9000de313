import {PERMISSIONS, type Permissions} from '../../contract.js';
import {checkAddedFolders} from '../../request/added-folders.js';
import {isInside, pathOf, realFolder} from '../../request/folder.js';
import {flattened, OPTIONS} from '../../request/options.js';
import type {CallRequest} from '../../request/request.js';
import {wordsOf} from '../../request/rules.js';
import {check, listOf, text} from '../../request/value-types.js';
import {invalid} from '../../settlement/errors.js';
import {USUAL_TIMEOUT_MS} from '../../time/usual.js';
import {isObject} from '../../wire/shape.js';
import {picturesWithin} from '../inputs.js';
import {type AgentRequest, NOT_FOR_WORKFLOWS} from './types.js';

/** The most that a workflow may ask of this worker. A call gets only what it asks for. */
export type Ceiling = {
  /** Calls may work in and below these. A relative `cwd` starts at the first. */
  folders: readonly string[];
  /** Default: `read-only`. */
  permissions?: Permissions;
  /** Default: two hours. */
  timeoutMs?: number;
  network?: boolean;
  trust?: boolean;
  /** These folders and those below them may be added. */
  addDirs?: readonly string[];
  /** These rules and narrower ones may be given. */
  allow?: readonly string[];
  /** What `prepare` and `check` may be, to the letter. `prepare` runs with the worker's rights. */
  commands?: readonly string[];
  /** With `full`, a check may too. Default: `permissions`, and at least `workspace-write`. */
  checkPermissions?: CallRequest['checkPermissions'];
};

export type Checked = Required<Ceiling> & {folders: readonly [string, ...string[]]};

export const CEILING_KEYS = [
  'folders',
  'permissions',
  'timeoutMs',
  'network',
  'trust',
  'addDirs',
  'allow',
  'commands',
  'checkPermissions',
];

export function checkCeiling(given: Ceiling): Checked {
  checkOptions(given);
  check('folders', listOf(text('DIR')), given.folders ?? null);
  check('commands', listOf(text('COMMAND')), given.commands);
  const [first, ...others] = given.folders.map(realFolder);
  if (first === undefined) throw invalid('`folders` needs a folder in which calls may work.');
  const {
    permissions = 'read-only',
    timeoutMs = USUAL_TIMEOUT_MS,
    network = false,
    trust = false,
    allow = [],
    commands = [],
    checkPermissions = permissions === 'full' ? permissions : 'workspace-write',
  } = given;
  const addDirs = checkAddedFolders(given.addDirs ?? [], first);
  return {
    folders: [first, ...others],
    permissions,
    timeoutMs,
    network,
    trust,
    addDirs,
    allow,
    commands,
    checkPermissions,
  };
}

/** Throws for what is above the ceiling. Gives the request with this machine's real paths. */
export function granted(request: AgentRequest, ceiling: Checked): CallRequest & {timeoutMs: number} {
  if (!isObject(request)) throw invalid('A request is an object with `provider` and `prompt`.');
  const unfit = NOT_FOR_WORKFLOWS.find(name => name in request);
  if (unfit) throw invalid(`A workflow's request cannot have \`${unfit}\`. Leave it out.`);
  checkOptions(request);
  const {permissions = 'read-only', timeoutMs = Math.min(USUAL_TIMEOUT_MS, ceiling.timeoutMs), allow = []} = request;
  const cwd = realFolder(pathOf(request.cwd ?? '.', ceiling.folders[0]));
  const addDirs = (request.addDirs ?? []).map(folder => pathOf(folder, cwd));
  const isWithin = (folders: readonly string[], path: string): boolean =>
    folders.some(folder => isInside(folder, path));
  const isNarrower = (rule: string): boolean =>
    ceiling.allow.some(own =>
      own.endsWith('*')
        ? rule.startsWith(own.slice(0, -1))
        : wordsOf(own).every((word, at) => wordsOf(rule)[at] === word),
    );
  const beyond: Record<keyof Ceiling, unknown> = {
    folders: !isWithin(ceiling.folders, cwd) && request.cwd,
    permissions: PERMISSIONS.indexOf(permissions) > PERMISSIONS.indexOf(ceiling.permissions) && permissions,
    timeoutMs: timeoutMs > ceiling.timeoutMs && timeoutMs,
    network: !ceiling.network && request.network,
    trust: !ceiling.trust && request.trust,
    addDirs: checkAddedFolders(addDirs, cwd).find(folder => !isWithin(ceiling.addDirs, folder)),
    allow: allow.find(rule => !isNarrower(rule)),
    checkPermissions: request.checkPermissions === 'full' && ceiling.checkPermissions !== 'full' && 'full',
    commands: [request.prepare, request.check].find(command => command && !ceiling.commands.includes(command)),
  };
  const [name, value] = Object.entries(beyond).find(([, each]) => each) ?? [];
  if (name)
    throw invalid(
      `${JSON.stringify(value)} is beyond this worker's \`${name}\`. Ask for less, or have its operator raise that in agentPlugin().`,
    );
  return {...request, cwd, timeoutMs, addDirs, images: picturesWithin(ceiling.folders, cwd, request.images)};
}

/** Before anything is compared with them. */
function checkOptions(options: object): void {
  const values = flattened({...options});
  for (const {key, kind} of OPTIONS) check(key, kind, values[key]);
}
