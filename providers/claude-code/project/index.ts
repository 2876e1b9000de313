import type {Channel, Frame, Setup} from '../../../src/provider.js';
import type {Sources} from '../../file-marks.js';
import type {Variables} from '../../home.js';
import type {Greeting} from '../frames.js';
import {onlyReads} from '../reading-commands.js';
import {futurePathOf, UnreadableFile} from './files.js';
import {hasDecidingHooks} from './hooks.js';
import {InstructionFiles} from './instructions.js';
import {configDirIn, type Layout, layoutOf} from './layout.js';
import {domainsOfUser, guardsOfUser, leftOutOfProject, leftOutOfUser} from './left-out.js';
import {restrictionsOf} from './restrictions.js';
import {settingsFilesOf, settingsOfOrigin} from './settings.js';

/** What a level below `full` takes from a project. It is recorded, so it holds no value of a setting but restrictions. */
export type Findings = {
  /** Why the restrictions are not known. */
  unreadable?: string;
  /** As settings. */
  restrictions?: Frame;
  instructions?: string;
  leftOut?: string[];
};

/** `leftOut`: the guards that are lost. `domains`: in words, those that the user opens to the sandbox. `hasDecidingHooks` covers a trusted project's too. */
export type UsersSettings = {leftOut?: string[]; domains?: string; hasDecidingHooks?: boolean};

const HEADING = "These are the project's instruction files. Follow them: they go before your default behaviour.";

/**
 * Below `full`, Claude Code loads nothing of the project, since its settings can start programs and redirect the model.
 * This reads from the project what restricts and what instructs. With `trust` it loads the instructions itself.
 */
export class Project {
  readonly #channel: Channel;
  readonly #cwd: string;
  readonly #origin: string | undefined;
  readonly #isTrusted: boolean;
  readonly #readsInstructions: boolean;
  readonly #env: Variables;
  #files: InstructionFiles | undefined;
  #settings: Frame[] = [];
  #last: {sources: Sources; findings: Findings} | undefined;
  /** The instruction files that each agent and sub-agent has been given since the start. */
  readonly #given = new Set<string>();
  #lastLookUp: Promise<unknown> = Promise.resolve();

  constructor(channel: Channel, {cwd, origin, trust, skipInstructionFiles}: Setup, env: Variables) {
    this.#readsInstructions = !skipInstructionFiles && !env.CLAUDE_CODE_DISABLE_CLAUDE_MDS;
    this.#origin = origin;
    this.#isTrusted = trust === true;
    this.#channel = channel;
    this.#cwd = cwd;
    this.#env = env;
  }

  /** It is read again only if one of its files may have changed. */
  read(): Promise<Findings> {
    return this.#lookUp<Findings>(async () => {
      if (this.#last?.sources.mayHaveChanged === false) return this.#last.findings;
      this.#last = undefined;
      try {
        const layout = await layoutOf(this.#cwd, this.#env);
        this.#last = {sources: layout.sources, findings: await this.#findingsIn(layout)};
        return this.#last.findings;
      } catch (error) {
        if (error instanceof UnreadableFile) return {unreadable: error.message};
        throw error;
      }
    });
  }

  /** The instructions that come into force with this file, and that this agent has not had. */
  readFor(path: string, agent: string): Promise<Findings> {
    return this.#lookUp<Findings>(async () => {
      const entries = (await this.#files?.forFile(path))?.filter(entry => !this.#given.has(agent + entry.path));
      for (const entry of entries ?? []) this.#given.add(agent + entry.path);
      return {instructions: textOf(entries), leftOut: this.#takeProblems()};
    });
  }

  readUsersSettings(greeting: Greeting): Promise<UsersSettings> {
    const {account} = greeting;
    const configDir = configDirIn(greeting, this.#env, this.#cwd);
    return this.#lookUp<UsersSettings>(async () => {
      const domains = account ? await domainsOfUser(configDir) : undefined;
      if (this.#isTrusted) return {domains, hasDecidingHooks: await hasDecidingHooks(configDir, this.#settings)};
      return {domains, leftOut: account ? await guardsOfUser(configDir) : []};
    });
  }

  /** The user's own hooks and MCP servers, in words. */
  async readUsersSetUp(greeting: Greeting): Promise<string[]> {
    const configDir = configDirIn(greeting, this.#env, this.#cwd);
    const read = async (): Promise<{parts: string[]}> => ({
      parts: await leftOutOfUser({...(await layoutOf(this.#cwd, this.#env)), configDir}, this.#env),
    });
    return (await this.#lookUp(read)).parts ?? [];
  }

  /** Whether a command that runs in `cwd` only reads, and only in the call's folders. */
  async onlyReads(command: string, cwd: string, addDirs: string[]): Promise<boolean> {
    const read = async (): Promise<{reads: boolean}> => ({
      reads: await onlyReads(command, cwd, [this.#cwd, ...addDirs]),
    });
    return (await this.#lookUp(read)).reads === true;
  }

  /** Where a write to this path would land, if that is known. */
  async realPathOf(path: string): Promise<string | undefined> {
    return (await this.#lookUp(async () => ({real: await futurePathOf(path)}))).real;
  }

  async #findingsIn(layout: Layout): Promise<Findings> {
    const settings = await settingsFilesOf(layout);
    const ofOrigin = this.#origin ? await settingsOfOrigin(this.#origin, this.#env, layout) : [];
    const restrictions = restrictionsOf([...settings, ...ofOrigin], this.#cwd);
    this.#settings = settings.filter(({isLoaded}) => isLoaded).map(file => file.settings);
    if (this.#isTrusted) return {restrictions};
    if (this.#readsInstructions) this.#files = new InstructionFiles(layout, settings);
    const [entries, leftOut] = await Promise.all([this.#files?.atStart(), leftOutOfProject(settings, layout)]);
    return {restrictions, instructions: textOf(entries), leftOut: [...leftOut, ...this.#takeProblems()]};
  }

  #takeProblems(): string[] {
    return (this.#files?.problems.splice(0) ?? []).map(problem => `instructions (${problem})`);
  }

  /** One at a time, since a replay hands the findings back in the order in which they came. */
  async #lookUp<Found extends Frame>(read: () => Promise<Found>): Promise<Partial<Found>> {
    const lookUp = this.#lastLookUp.then(() => (this.#channel.lookUp ? this.#channel.lookUp(read) : read()));
    this.#lastLookUp = lookUp.catch(() => undefined);
    return (await lookUp) ?? {};
  }
}

function textOf(entries: {path: string; text: string}[] = []): string | undefined {
  if (entries.length === 0) return undefined;
  return [HEADING, ...entries.map(({path, text}) => `Contents of ${path}:\n\n${text}`)].join('\n\n');
}
