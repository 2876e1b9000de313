import {realpath, stat} from 'node:fs/promises';
import {dirname, join, relative, resolve} from 'node:path';
import {asObject, asString} from '../../../src/provider.js';
import {isInside} from '../../paths.js';
import {asStrings} from '../frames.js';
import {asInRules} from '../rules.js';
import {MAX_BYTES, namesIn, readText, UnreadableFile} from './files.js';
import {foldersDownTo, isConfigDir, type Layout} from './layout.js';
import {parseMarkdown, pathsOf, withBracesExpanded} from './markdown.js';
import {unreadablePatternsOf} from './restrictions.js';
import {ownSettingsOf, type SettingsFile} from './settings.js';

const MAX_IMPORT_DEPTH = 5;
/** Of the rules folders and the imports together, so that a hostile project cannot keep the host busy. */
const MAX_ENTRIES = 5000;

type Matcher = (path: string) => boolean;
type Policy = {isBarred: Matcher; mode: string};
/** `appliesTo` is there for a rule that holds only for some files. */
type Entry = {path: string; text: string; appliesTo?: Matcher};

/** Reads a project's CLAUDE.md files, rules and imports as `claude -p` does. Each file is read once. */
export class InstructionFiles {
  readonly #layout: Layout;
  readonly #settings: SettingsFile[];
  readonly #folders = new Map<string, Entry[]>();
  readonly #seen = new Set<string>();
  #policy: Promise<Policy> | undefined;
  #hasClaudeMd = false;
  #size = 0;
  #entries = 0;
  /** Why each file that `claude -p` might have read was not. */
  readonly problems: string[] = [];

  constructor(layout: Layout, settings: SettingsFile[]) {
    this.#layout = layout;
    this.#settings = settings;
  }

  /** Those that hold from the start: of the working folder and of every folder above it. */
  async atStart(): Promise<Entry[]> {
    const entries = await this.#ofFolders(this.#layout.folders);
    return entries.filter(({appliesTo}) => !appliesTo);
  }

  /** Those that come into force when the model reads this file: of the folders down to it, and the rules for its path. */
  async forFile(path: string): Promise<Entry[]> {
    const {cwd, folders} = this.#layout;
    if (!isInside(cwd, path) || path === cwd) return [];
    const above = folders.flatMap(folder => this.#folders.get(folder) ?? []).filter(({appliesTo}) => appliesTo);
    const below = await this.#ofFolders(foldersDownTo(dirname(path)).filter(folder => !isInside(folder, cwd)));
    return [...below, ...above].filter(({appliesTo}) => appliesTo?.(path) ?? true);
  }

  async #ofFolders(folders: string[]): Promise<Entry[]> {
    const unread = folders.filter(folder => !this.#folders.has(folder));
    const found = await Promise.all(unread.map(folder => this.#filesIn(folder)));
    const hasClaudeMd = this.#hasClaudeMd || found.some(({claude, local}) => claude.length + local.length > 0);
    if (this.#folders.size === 0) this.#hasClaudeMd = hasClaudeMd;
    for (const {folder, claude, rules, local, agents} of found) {
      const hasAgentsMd = agents.length > 0 && (await this.#readsAgentsMd(hasClaudeMd));
      const entries: Entry[] = [];
      for (const path of [...claude, ...rules, ...local, ...(hasAgentsMd ? agents : [])]) {
        entries.push(...(await this.#read(path, folder, rules.includes(path))));
      }
      this.#folders.set(folder, entries);
    }
    return folders.flatMap(folder => this.#folders.get(folder) ?? []);
  }

  async #filesIn(
    folder: string,
  ): Promise<{folder: string} & Record<'claude' | 'rules' | 'local' | 'agents', string[]>> {
    const {root, mainRoot, sources} = this.#layout;
    // A worktree inside its main repository has its own copy of what is checked in.
    const isShadowed = isInside(mainRoot, root) && isInside(mainRoot, folder) && !isInside(root, folder);
    const isUsers = await isConfigDir(join(folder, '.claude'), this.#layout);
    const places = isShadowed ? [] : isUsers ? [folder] : [folder, join(folder, '.claude')];
    const [claude, agents, local, rules] = await Promise.all([
      existing(places.map(place => sources.add(join(place, 'CLAUDE.md')))),
      existing(places.map(place => sources.add(join(place, 'AGENTS.md')))),
      existing([sources.add(join(folder, 'CLAUDE.local.md'))]),
      places[1] ? this.#rulesIn(join(places[1], 'rules'), folder, new Set()) : [],
    ]);
    return {folder, claude, rules, local, agents};
  }

  async #rulesIn(path: string, folder: string, visited: Set<string>): Promise<string[]> {
    const real = await realpath(this.#layout.sources.add(path)).catch(() => undefined);
    if (real === undefined || visited.has(real)) return [];
    visited.add(real);
    if (!(await stat(real)).isDirectory()) return path.endsWith('.md') ? [path] : [];
    if (!this.#mayFollow(path, real, folder)) return [];
    const files: string[] = [];
    for (const name of await namesIn(real)) {
      if (this.#isOneTooMany()) break;
      files.push(...(await this.#rulesIn(join(path, name), folder, visited)));
    }
    return files;
  }

  async #read(path: string, folder: string, isRule: boolean, depth = 0): Promise<Entry[]> {
    const real = await realpath(this.#layout.sources.add(path)).catch(() => undefined);
    if (real === undefined || this.#seen.has(real) || depth >= MAX_IMPORT_DEPTH) return [];
    // `claude -p` cannot ask whether to trust an import from outside the working folder, and leaves it out.
    if (depth > 0 && (!isInside(this.#layout.cwd, real) || (await stat(real)).isDirectory())) return [];
    const {isBarred} = await this.#getPolicy();
    if (isBarred(path) || isBarred(real) || !this.#mayFollow(path, real, folder)) return [];
    this.#seen.add(real);
    const source = await this.#textOf(real);
    const {text, imports, frontMatter} = parseMarkdown(source.includes('\0') ? '' : source);
    const entries: Entry[] = text ? [{path, text}] : [];
    for (const target of new Set(imports)) {
      if (this.#isOneTooMany()) break;
      const imported = resolve(dirname(real), target.replace(/^~\//, `${this.#layout.home}/`));
      entries.push(...(await this.#read(imported, folder, false, depth + 1)));
    }
    const paths = isRule ? await pathsOf(frontMatter) : [];
    if (paths.length === 0) return entries;
    const appliesTo = await matcherOf(paths, folder);
    return entries.map(entry => ({...entry, appliesTo}));
  }

  async #textOf(path: string): Promise<string> {
    try {
      const text = (await readText(path)) ?? '';
      if (this.#size + text.length > MAX_BYTES)
        throw new UnreadableFile(path, 'would bring the instructions over 4 MiB');
      this.#size += text.length;
      return text;
    } catch (error) {
      if (!(error instanceof UnreadableFile)) throw error;
      this.#skip(error.message);
      return '';
    }
  }

  /** A link in a repository that somebody else wrote could point at any file of the user's. */
  #mayFollow(path: string, real: string, folder: string): boolean {
    const {root, mainRoot} = this.#layout;
    if (isInside(root, real) || (!isInside(root, folder) && isInside(folder, real))) return true;
    // Worktrees often share the main one's private instructions in this way.
    if (real === join(mainRoot, 'CLAUDE.local.md')) return true;
    this.#skip(`${path} is a link out of the repository`);
    return false;
  }

  #isOneTooMany(): boolean {
    if (++this.#entries > MAX_ENTRIES) this.#skip(`there are more than ${MAX_ENTRIES} rules and imports`);
    return this.#entries > MAX_ENTRIES;
  }

  #skip(problem: string): void {
    if (!this.problems.includes(problem)) this.problems.push(problem);
  }

  async #readsAgentsMd(hasClaudeMd: boolean): Promise<boolean> {
    const {mode} = await this.#getPolicy();
    return mode === 'claude-md-and-agents-md' || (mode === 'claude-md-or-agents-md' && !hasClaudeMd);
  }

  /** Not before a file is found, since most folders have none. */
  #getPolicy(): Promise<Policy> {
    this.#policy ??= policyOf(this.#layout, this.#settings);
    return this.#policy;
  }
}

async function policyOf(layout: Layout, ofProject: SettingsFile[]): Promise<Policy> {
  const own = await ownSettingsOf(layout);
  const files = [...own, ...ofProject];
  const denied = unreadablePatternsOf(files, layout.cwd).map(pattern =>
    pattern.replace(/^\/(?=\/)|^~/, sign => (sign === '~' ? asInRules(layout.home) : '')),
  );
  const excluded = files.flatMap(({isLoaded, settings}) => (isLoaded ? asStrings(settings.claudeMdExcludes) : []));
  const modes = own
    .flatMap(({settings}) => Object.values(asObject(settings.pluginConfigs)))
    .map(config => asString(asObject(asObject(config).options).instructionFiles));
  const mode = modes.findLast(Boolean) ?? 'claude-md-or-agents-md';
  const patterns =
    mode === 'managed-only' ? ['*'] : [...denied, ...excluded.flatMap(withBracesExpanded).map(asInRules)];
  const matches = await matcherOf(patterns, '/');
  return {mode, isBarred: path => matches(asInRules(path))};
}

/** Claude Code's patterns are those of a `.gitignore` in `folder`. */
async function matcherOf(patterns: string[], folder: string): Promise<Matcher> {
  if (patterns.length === 0) return () => false;
  const rules = (await import('ignore')).default({allowRelativePaths: true}).add(patterns);
  return path => rules.ignores(relative(folder, path));
}

async function existing(paths: string[]): Promise<string[]> {
  const found = await Promise.all(paths.map(path => stat(path).catch(() => undefined)));
  return paths.filter((_, index) => found[index]?.isDirectory() === false);
}
