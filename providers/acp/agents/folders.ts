// What each known agent has to write in the bridge's sandbox, and which of that it would run later, outside it.

import {existsSync, lstatSync, realpathSync} from 'node:fs';
import {isAbsolute, join} from 'node:path';
import type {AgentFolders} from '../../../src/provider.js';
import {CLAUDE_PROJECT_FILES} from '../../claude-settings.js';
import {CODEX_PROJECT_FILES, codexHomeIn} from '../../codex-home.js';
import {homeIn, type Variables} from '../../home.js';
import {foldersUpFrom} from '../../paths.js';

type Known = {
  /** Its program, its script or its package. */
  pattern: RegExp;
  mayDropServers?: boolean;
  folders(env: Variables, home: string, cwd: string): Partial<AgentFolders>;
};

const inside = (folder: string, names: string): string[] => names.split(' ').map(name => join(folder, name));

function likeGemini(folder: string, name: string): Partial<AgentFolders> {
  const settings = 'settings.json trustedFolders.json .env system.md extensions commands policies skills agents hooks';
  return {
    writable: [folder],
    locked: inside(folder, `${settings} ${name.toUpperCase()}.md bin`),
    asksUnless: [`.${name}`],
    overlaid: inside(folder, 'tmp/bin'),
  };
}

/** OpenCode writes one into each folder of settings, and exits if it cannot. A link could lead to what is hidden. */
function lacksGitignore(folder: string): boolean {
  return existsSync(folder) && lstatSync(folder).isDirectory() && !existsSync(join(folder, '.gitignore'));
}

const KNOWN: Known[] = [
  {
    pattern: /(?:^|\/)codex-acp(?:[/@.]|$)/,
    folders(env) {
      const folder = codexHomeIn(env);
      const settings = 'config.toml hooks.json hooks rules agents prompts skills .env AGENTS.md AGENTS.override.md';
      return {
        writable: [folder],
        locked: inside(folder, settings),
        // It installs its own skills at each start.
        private: inside(folder, 'shell_snapshots tmp skills/.system'),
        overlaid: inside(folder, 'plugins'),
        asksUnless: CODEX_PROJECT_FILES,
        adapterOf: 'codex',
      };
    },
  },
  {
    pattern: /(?:^|\/)claude-(?:agent|code)-acp(?:[/@.]|$)/,
    folders(env, home) {
      const folder = env.CLAUDE_CONFIG_DIR || join(home, '.claude');
      const settings = 'settings.json settings.local.json CLAUDE.md rules commands agents skills hooks local';
      // Its first start writes this file, which also lists the user's MCP servers.
      const state = [join(folder, '.claude.json')].filter(existsSync);
      return {
        writable: [folder],
        locked: [...inside(folder, settings), ...state],
        private: inside(folder, 'shell-snapshots session-env'),
        overlaid: inside(folder, 'plugins'),
        asksUnless: CLAUDE_PROJECT_FILES,
        adapterOf: 'claude-code',
      };
    },
  },
  {
    pattern: /(?:^|\/)gemini(?:-cli(?:[/@]|$)|\.js$|$)/,
    mayDropServers: true,
    folders: (env, home) => likeGemini(join(env.GEMINI_CLI_HOME || home, '.gemini'), 'gemini'),
  },
  {
    pattern: /(?:^|\/)qwen(?:-code(?:[/@]|$)|$)/,
    folders(env, home) {
      const folder = env.QWEN_HOME || join(home, '.qwen');
      const {locked = [], overlaid = [], ...others} = likeGemini(folder, 'qwen');
      // It writes its list of extensions there at each start.
      const extensions = join(folder, 'extensions');
      return {...others, locked: locked.filter(path => path !== extensions), overlaid: [...overlaid, extensions]};
    },
  },
  {
    pattern: /(?:^|\/)\.?opencode(?:-ai(?:[/@]|$)|$)/,
    folders(env, home, cwd) {
      const ofProject = foldersUpFrom(cwd).map(folder => join(folder, '.opencode'));
      const below = (variable: string, usual: string): string => join(env[variable] || join(home, usual), 'opencode');
      const data = below('XDG_DATA_HOME', '.local/share');
      return {
        writable: [data, below('XDG_STATE_HOME', '.local/state')],
        locked: [join(data, 'bin')],
        overlaid: [
          below('XDG_CONFIG_HOME', '.config'),
          below('XDG_CACHE_HOME', '.cache'),
          ...[...ofProject, join(home, '.opencode'), env.OPENCODE_CONFIG_DIR ?? []].flat().filter(lacksGitignore),
        ],
      };
    },
  },
];

/** The agent is known by its command, or else by its name, since it has not started yet. `writable` are the user's additions. */
export function foldersOf(
  words: string[],
  env: Variables,
  cwd: string,
  writable: readonly string[] = [],
): AgentFolders {
  const home = homeIn(env);
  const own = knownBy(words)?.folders(env, home, cwd);
  return {home, locked: [], private: [], overlaid: [], ...own, writable: [...(own?.writable ?? []), ...writable]};
}

/** The agent that a command's words, or its name, stand for. */
export function knownBy(words: string[]): Known | undefined {
  const real = words.filter(word => isAbsolute(word) && existsSync(word)).map(path => realpathSync(path));
  return [...words, ...real].flatMap(word => KNOWN.filter(({pattern}) => pattern.test(word)))[0];
}
