// Which flags of `run` would have allowed what was refused. These are hints for a person, and no guard rests on them.
import {existsSync} from 'node:fs';
import {dirname, join, relative, resolve} from 'node:path';
import type {Setup} from '../src/provider.js';
import {foldersUpFrom, IS_WINDOWS, isInside, withSlashes} from './paths.js';

/** `writes` are files, or folders if they end with a slash. */
export type Needs = {network?: boolean; writes?: string[]};

const FULL = '--permissions full';

/** To write these is to run a program later, outside the sandbox. So no narrower grant is advised for them. */
const RUNS_LATER =
  /(?:^|\/)(?:\.git\/(?:hooks|modules|config(?:\.\w+)?|commondir)|\.claude|\.codex|\.agents|\.ssh|\.local\/bin|(?:\.config|\.local\/state|AppData\/\w+)\/subagent-bridge|\.mcp\.json)(?:\/|$)/;
const HOME_OR_ABOVE = /^(?:\w:)?\/(?:root|etc|(?:home|Users)(?:\/[^/]+)?)?$/;
const GIT_FOLDER = /^(?:.*?\/)??\.git(?=\/|$)/;
/** Such as `~/.npm` or `~/.cache/pip`. */
const FOLDER_OF_A_TOOL = /^(?:.*?\/)??\.(?:local\/[^/]+\/|cache\/|config\/)?[^./][^/]*(?=\/)/;

const GIT = String.raw`\bgit(?: +-[cC] +\S+)* +`;
const WRITES_TO_GIT = new RegExp(
  String.raw`${GIT}(?:add|am|branch|checkout|cherry-pick|commit|fetch|merge|mv|pull|rebase|reset|restore|revert|rm|stash|switch|tag)\b`,
);
const USES_NETWORK = [
  /\b(?:curl|wget|gh|npx|uvx) /,
  new RegExp(String.raw`${GIT}(?:clone|fetch|ls-remote|pull|push)\b`),
  /\b(?:npm|pnpm|yarn|bun|pip3?|uv|poetry|cargo|go|mod|gem|bundle|composer) +(?:i|ci|install|add|get|fetch|download|sync|update)\b/,
];

/** The fewest flags that meet these needs. If the call has them all already, only `full` is left. */
export function grantFor({network, writes = []}: Needs, setup: Setup): string {
  const {cwd, permissions, addDirs = []} = setup;
  const ways = writes.map(path => withSlashes(relative(cwd, resolve(cwd, path))) + (path.endsWith('/') ? '/' : ''));
  if (ways.some(way => RUNS_LATER.test(way))) return FULL;
  const folders = ways.flatMap(way => {
    const git = GIT_FOLDER.exec(way)?.[0];
    // A repository stays read-only in a folder that is open.
    if (git) return addDirs.includes(resolve(cwd, git)) ? [] : resolve(cwd, git);
    if ([cwd, ...addDirs].some(folder => isInside(folder, resolve(cwd, way)))) return [];
    return resolve(cwd, FOLDER_OF_A_TOOL.exec(way)?.[0] ?? (way.endsWith('/') ? way : dirname(way)));
  });
  if (folders.some(folder => HOME_OR_ABOVE.test(withSlashes(folder)))) return FULL;
  const flags = [
    ...(permissions === 'read-only' && writes.length > 0 ? ['--permissions workspace-write'] : []),
    ...(network && !setup.network ? ['--network'] : []),
    ...[...new Set(folders)].map(addDir),
  ];
  return flags.join(' ') || FULL;
}

/** For a command that is to leave the sandbox: the flags with which it would not need to. */
export function grantToStayInside(command: string, setup: Setup): string {
  const {cwd} = setup;
  // A replay takes a denial's grant from the recording, so this needs no `lookUp`.
  const gitDir = foldersUpFrom(cwd)
    .map(folder => join(folder, '.git'))
    .find(existsSync);
  const network = USES_NETWORK.some(pattern => pattern.test(command));
  return grantFor({network, writes: [gitDir && WRITES_TO_GIT.test(command) ? gitDir : cwd]}, setup);
}

/** The path may be an agent's, and a person will paste it into a shell. */
export function addDir(folder: string): string {
  // No one way to quote holds in cmd.exe, PowerShell and Git Bash alike.
  if (IS_WINDOWS)
    return `--add-dir ${/^[^"$%!`\u201c-\u201e\p{Cc}]+$/u.test(folder) ? `"${withSlashes(folder)}"` : 'DIR'}`;
  return `--add-dir ${/^[\w@%+:,./-]+$/.test(folder) ? folder : `'${folder.replaceAll("'", `'\\''`)}'`}`;
}
