import {resolve} from 'node:path';
import {asObject, asObjects, asString, type Frame} from '../../../src/provider.js';
import {asStrings} from '../frames.js';
import {anchored, hasWildcard, parseRule, pathPatternOf} from '../rules.js';
import {UnreadableFile} from './files.js';
import type {SettingsFile} from './settings.js';

/** Each setting that only ever takes something away, with the value that does so. */
const SWITCHES = {
  'permissions.blockReadsOutsideWorkingDirectories': true,
  'permissions.blockWritesOutsideWorkingDirectories': true,
  'sandbox.enabled': true,
  'sandbox.allowUnsandboxedCommands': false,
  disableBundledSkills: true,
};

/** Each list of restrictions, with what makes an entry mean the same outside its file. */
const LISTS: Record<string, (entry: unknown, bases: Bases) => unknown[]> = {
  'permissions.deny': rulesOf,
  'permissions.ask': rulesOf,
  'sandbox.filesystem.denyRead': pathsOf,
  'sandbox.filesystem.denyWrite': pathsOf,
  'sandbox.filesystem.deny': fileEntriesOf,
  'sandbox.filesystem.ask': fileEntriesOf,
  'sandbox.network.deniedDomains': entry => asStrings([entry]),
  // A masked credential is sent on to the hosts that the project names, so it is denied instead.
  'sandbox.credentials.files': (entry, bases) =>
    pathsOf(asObject(entry).path, bases).map(path => ({path, mode: 'deny'})),
  'sandbox.credentials.envVars': entry => asStrings([asObject(entry).name]).map(name => ({name, mode: 'deny'})),
};

/** Where a file's relative paths start: in its own folder, and in the working folder if Claude Code would load it there. */
type Bases = {folders: string[]; cwd: string};

/** Settings that hold all that the files forbid, and nothing else of them. Empty if they forbid nothing. */
export function restrictionsOf(files: SettingsFile[], cwd: string): Frame {
  const restrictions: Frame = {};
  for (const [key, value] of Object.entries(SWITCHES)) {
    if (files.some(file => file.isLoaded && valueAt(file, key) === value)) put(restrictions, key, value);
  }
  for (const [key, carry] of Object.entries(LISTS)) {
    const lists = files
      .map(file => {
        const folders = [...new Set(file.isLoaded ? [file.folder, cwd] : [file.folder])];
        const more = key === 'sandbox.filesystem.denyWrite' && folders.some(hasWildcard) ? lockedPathsOf(file) : [];
        return [...listAt(file, key), ...more].flatMap(entry => carry(entry, {folders, cwd}));
      })
      .filter(list => list.length > 0);
    // An exception holds for its own file's rules. In one list with others, it would lift those too.
    const entries = lists.flat().filter(entry => lists.length === 1 || !isException(entry));
    if (entries.length > 0) put(restrictions, key, [...new Set(entries)]);
  }
  return restrictions;
}

/** The absolute patterns of the files that may not be read, or not without asking. */
export function unreadablePatternsOf(files: SettingsFile[], cwd: string): string[] {
  return files.flatMap(({folder, isLoaded, settings}) => {
    const {deny, ask} = asObject(settings.permissions);
    return [...asStrings(deny), ...asStrings(ask)].map(parseRule).flatMap(({tool, pattern}) => {
      if (tool !== 'Read' || pattern === undefined || pattern.startsWith('!')) return [];
      return (isLoaded ? [folder, cwd] : [folder]).map(base => anchored(pattern, base));
    });
  });
}

function rulesOf(rule: unknown, {folders, cwd}: Bases): string[] {
  if (typeof rule !== 'string') return [];
  const pattern = pathPatternOf(rule);
  if (pattern === undefined) return [rule];
  if (isException(rule)) return folders.includes(cwd) ? [rule] : [];
  const {tool} = parseRule(rule);
  return folders.map(folder =>
    folder === cwd && !pattern.startsWith('/') ? rule : `${tool}(${anchored(pattern, folder)})`,
  );
}

/** On Linux the sandbox skips an `Edit` rule with a wildcard, as which the name of a folder such as `[id]` counts. */
function lockedPathsOf(file: SettingsFile): string[] {
  return asStrings(valueAt(file, 'permissions.deny'))
    .map(parseRule)
    .flatMap(({tool, pattern = ''}) => (tool === 'Edit' && /^(?!\/\/|[~!])./.test(pattern) ? pattern : []))
    .map(pattern => pattern.replace(/^\/|\/\*\*$/g, ''))
    .filter(path => !hasWildcard(path));
}

function isException(rule: unknown): boolean {
  return pathPatternOf(asString(rule))?.startsWith('!') === true;
}

function pathsOf(paths: unknown, {folders}: Bases): string[] {
  return asStrings([paths].flat()).flatMap(path =>
    /^[/~]/.test(path) ? path : folders.map(folder => resolve(folder, path)),
  );
}

function fileEntriesOf(entry: unknown, bases: Bases): unknown[] {
  return asObjects([typeof entry === 'string' ? {path: entry} : entry]).flatMap(({path, access}) =>
    pathsOf(path, bases).map(each => (access === 'write' ? {path: each, access} : each)),
  );
}

function listAt(file: SettingsFile, key: string): unknown[] {
  const list = valueAt(file, key) ?? [];
  if (!Array.isArray(list)) throw new UnreadableFile(file.path, `has a "${key}" that is not a list`);
  return list;
}

function valueAt({settings}: SettingsFile, key: string): unknown {
  return key.split('.').reduce<unknown>((value, name) => asObject(value)[name], settings);
}

function put(target: Frame, key: string, value: unknown): void {
  const [name = '', ...rest] = key.split('.');
  target[name] ??= rest.length > 0 ? {} : value;
  if (rest.length > 0) put(asObject(target[name]), rest.join('.'), value);
}
