// What a server or a worker lets its clients ask for. It follows from the option table: an option that is classed as `limited` there and has no
// rule here does not compile.
import {realpathSync} from 'node:fs';
import {invalid} from '../base/errors.js';
import {USUAL_TIMEOUT_MS} from '../base/usual.js';
import {PERMISSIONS, type Permissions} from '../contract.js';
import {isObject} from '../wire/shape.js';
import {checkAddedFolders} from './added-folders.js';
import {isInside, isTrusted, pathOf, realFolder} from './folder.js';
import {flattened} from './option-keys.js';
import {type KeysWith, OPTIONS, REQUEST_KEYS} from './options.js';
import type {CallRequest} from './request.js';
import {wordsOf} from './rules.js';
import {check, refuseUnknownKeys} from './value-types.js';

/** The most that a client may ask for. A call gets only what it asks for. */
export type Limits = {
  /** Calls may work in and below these. A relative `cwd` starts at the first. */
  folders: readonly string[];
  /** Default: `read-only`. */
  permissions?: Permissions;
  /** Default: two hours. */
  timeoutMs?: number;
  network?: boolean;
  /** In every folder, or in and below these. */
  trust?: boolean | readonly string[];
  /** These folders and those below them may be added. */
  addDirs?: readonly string[];
  /** These rules and narrower ones may be given. */
  allow?: readonly string[];
  /** What `prepare` and `check` may be, to the letter. `prepare` runs with your rights. */
  commands?: readonly string[];
  /** With `full`, a check may too. Default: `permissions`, and at least `workspace-write`. */
  checkPermissions?: CallRequest['checkPermissions'];
  /** With `full`, reviewers may run with no sandbox. Default: only if `permissions` is `full`. */
  reviewPermissions?: CallRequest['reviewPermissions'];
  /** Whether a call may put its work on the branch. */
  land?: boolean;
};

export type Limited = KeysWith<{client: 'limited'}>;

/** The `value` of an `option` that goes beyond a `limit`. */
export type Excess = {option: Limited; limit: keyof Limits; value: unknown};

/** Its paths are real ones. */
type Resolved = CallRequest & {cwd: string};

type Rule = {
  limit: keyof Limits;
  /** The part of the request that is too much, if any is. */
  beyond(request: Resolved, limits: Required<Limits>): unknown;
  /** Stands in for a value that is left out, so that neither the bridge's defaults nor an earlier call can supply one. */
  none?: unknown;
};

const ALWAYS_ALLOWED_TEARDOWN_MS = 60_000;

const commandRule = (option: 'prepare' | 'check'): Rule => ({
  limit: 'commands',
  beyond: (request, {commands}) => !commands.some(command => command === request[option]) && request[option],
});

const RULES: Record<Limited, Rule> = {
  cwd: {limit: 'folders', beyond: ({cwd}, {folders}) => !isWithin(folders, cwd) && cwd},
  images: {limit: 'folders', beyond: ({images}, {folders}) => images?.find(path => !isWithin(folders, path))},
  permissions: {
    limit: 'permissions',
    beyond: ({permissions = 'read-only'}, limits) => isAbove(permissions, limits.permissions) && permissions,
  },
  timeoutMs: {limit: 'timeoutMs', beyond: ({timeoutMs = 0}, limits) => timeoutMs > limits.timeoutMs && timeoutMs},
  // An agent that ignores the interrupt works on during its teardown.
  teardownMs: {
    limit: 'timeoutMs',
    beyond: ({teardownMs = 0}, {timeoutMs}) =>
      teardownMs > Math.max(timeoutMs, ALWAYS_ALLOWED_TEARDOWN_MS) && teardownMs,
  },
  network: {limit: 'network', none: false, beyond: ({network}, limits) => !limits.network && network},
  trust: {
    limit: 'trust',
    none: false,
    beyond: ({trust, cwd}, limits) => trust && limits.trust !== true && !isTrusted(limits.trust || [], cwd),
  },
  addDirs: {
    limit: 'addDirs',
    none: [],
    beyond: ({addDirs}, limits) => addDirs?.find(path => !isWithin(limits.addDirs, path)),
  },
  allow: {
    limit: 'allow',
    none: [],
    beyond: ({allow}, limits) => allow?.find(rule => !limits.allow.some(own => isNarrower(rule, own))),
  },
  checkPermissions: {
    limit: 'checkPermissions',
    beyond: ({check, permissions, checkPermissions = check ? permissions : undefined}, limits) =>
      checkPermissions === 'full' && limits.checkPermissions !== 'full' && 'full',
  },
  reviewPermissions: {
    limit: 'reviewPermissions',
    none: 'read-only',
    beyond: ({reviewPermissions}, limits) =>
      reviewPermissions === 'full' && limits.reviewPermissions !== 'full' && 'full',
  },
  land: {limit: 'land', beyond: ({land}, limits) => !limits.land && land},
  prepare: commandRule('prepare'),
  check: {...commandRule('check'), none: false},
};

export class Policy {
  readonly limits: Required<Limits>;
  readonly #refusalOf: (excess: Excess, limits: Required<Limits>) => string;

  /** The `folders` and `addDirs` are real paths. Each integration words its own refusals, since only it knows how a limit is raised. */
  constructor(limits: Limits, refusalOf: (excess: Excess, limits: Required<Limits>) => string) {
    const {folders, permissions = 'read-only', timeoutMs = USUAL_TIMEOUT_MS, network = false, trust = false} = limits;
    const {addDirs = [], allow = [], commands = []} = limits;
    const {checkPermissions = permissions === 'full' ? permissions : 'workspace-write'} = limits;
    const {reviewPermissions = permissions === 'full' ? permissions : 'read-only', land = false} = limits;
    const ofTasks = {commands, checkPermissions, reviewPermissions, land};
    this.limits = {folders, permissions, timeoutMs, network, trust, addDirs, allow, ...ofTasks};
    this.#refusalOf = refusalOf;
  }

  /** The level and the deadline of a call that asks for none. A default above the limits is lowered. */
  usual(defaults: Partial<CallRequest> = {}): {permissions: Permissions; timeoutMs: number} {
    const {permissions = 'read-only', timeoutMs = USUAL_TIMEOUT_MS} = defaults;
    const {limits} = this;
    return {
      permissions: isAbove(permissions, limits.permissions) ? limits.permissions : permissions,
      timeoutMs: Math.min(timeoutMs, limits.timeoutMs),
    };
  }

  /** Throws for what a client may not ask. Gives the request with real paths, and with a value for each limited option. */
  admit(asked: CallRequest, defaults?: Partial<CallRequest>): Resolved & {timeoutMs: number} {
    checkOptions(asked);
    refuseUnknownKeys('A request', flattened(asked), REQUEST_KEYS);
    const barred = OPTIONS.find(({key, client}) => client === 'never' && key in asked);
    if (barred) throw invalid(`A client's request cannot have \`${barred.key}\`. Leave it out.`);
    const {limits} = this;
    const usual = this.usual(defaults);
    const {permissions = usual.permissions, timeoutMs = usual.timeoutMs} = asked;
    // Left out where it may follow the level, so that it also follows a lower one that `continue` is given.
    const mayFollowLevel = permissions === 'full' && limits.checkPermissions === 'full';
    const {checkPermissions = mayFollowLevel ? undefined : 'workspace-write'} = asked;
    const cwd = realFolder(pathOf(asked.cwd ?? '.', limits.folders[0]));
    const values = Object.entries(RULES).map(([option, {none}]) => [option, Reflect.get(asked, option) ?? none]);
    const request = {
      ...asked,
      ...Object.fromEntries(values),
      ...{cwd, permissions, timeoutMs, checkPermissions},
      addDirs: checkAddedFolders(
        (asked.addDirs ?? []).map(folder => pathOf(folder, cwd)),
        cwd,
      ),
      images: asked.images?.map(image => realFile(pathOf(image, cwd))),
    };
    const [excess] = this.excessesOf(request);
    if (excess?.option === 'images')
      throw invalid(
        `The picture ${excess.value} is outside the allowed folders: ${limits.folders.join(', ')}. Copy it into one of them.`,
      );
    if (excess) throw invalid(this.#refusalOf(excess, limits));
    return request;
  }

  /** Of a request with real paths, such as a recorded one. */
  excessesOf(request: Resolved): Excess[] {
    return (Object.entries(RULES) as [Limited, Rule][]).flatMap(([option, {limit, beyond}]) => {
      const value = beyond(request, this.limits);
      return value ? {option, limit, value} : [];
    });
  }
}

/** Holds each value that is there to its type, before anything is compared with it. */
export function checkOptions(options: unknown): void {
  if (!isObject(options)) throw invalid('A request is an object with `provider` and `prompt`.');
  const values = flattened(options);
  for (const {key, kind} of OPTIONS) check(key, kind, values[key]);
}

function isAbove(level: Permissions, most: Permissions): boolean {
  return PERMISSIONS.indexOf(level) > PERMISSIONS.indexOf(most);
}

export function isWithin(folders: readonly string[], path: string): boolean {
  return folders.some(folder => isInside(folder, path));
}

function isNarrower(rule: string, than: string): boolean {
  if (than.endsWith('*')) return rule.startsWith(than.slice(0, -1));
  return wordsOf(than).every((word, index) => wordsOf(rule)[index] === word);
}

/** So that no link leads out of the folders. A file that cannot be found is refused later, with the cause. */
function realFile(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return path;
  }
}
