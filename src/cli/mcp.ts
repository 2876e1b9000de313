import {agentsOf, type Config, loadConfig, providerOf} from '../bridge/config.js';
import {realFolder} from '../bridge/folder.js';
import {count, duration, durationOrZero, text} from '../bridge/kinds.js';
import {level, nested} from '../bridge/options.js';
import type {Permissions} from '../call/seam.js';
import type {Ceiling} from '../hosts/mcp/ceiling.js';
import {serve} from '../hosts/mcp/serve.js';
import type {Offer} from '../hosts/mcp/tools.js';
import {Latch} from '../process/clock.js';
import {learnDepthFrom} from '../process/marks.js';
import {psTable} from '../process/ps.js';
import {onStopSignal} from '../process/stop-signals.js';
import {invalid} from '../settlement/errors.js';
import type {CliCommand, Flag, Given} from './arguments.js';
import {EXIT} from './exit-codes.js';
import {printWarning} from './output.js';
import {openArchive, STATE_DIR_FLAG, stateDirFrom} from './state.js';

const LAST_OUTPUT_MS = 1000;

const PERMISSIONS_FLAG: Flag = {
  flag: 'permissions',
  kind: level,
  default: 'read-only',
  help: 'the most a call may ask for: read-only, workspace-write, full',
};
const TIMEOUT_FLAG: Flag = {flag: 'timeout', kind: duration, default: 7_200_000, help: 'the longest a call may take'};
const FOLDER_FLAG: Flag = {
  flag: 'folder',
  kind: text('DIR'),
  repeats: true,
  help: 'calls may work in and below it; repeatable (default: the current one)',
};
const REPLY_FLAG: Flag = {
  flag: 'reply-within',
  kind: durationOrZero,
  default: 50_000,
  help: 'a longer call replies with its id and goes on; 0 blocks',
};

const STANDBY_FLAG: Flag = {
  flag: 'standby',
  kind: count(0),
  default: 0,
  help: 'started agents of each provider to keep ready',
};

export const command: CliCommand = {
  usage: 'mcp [options]',
  about: `Serves the agents as MCP tools on standard input and output, until the client goes away.
The flags are a ceiling: a request above it is refused.`,
  words: [0, 0],
  flags: [PERMISSIONS_FLAG, TIMEOUT_FLAG, FOLDER_FLAG, REPLY_FLAG, STANDBY_FLAG, STATE_DIR_FLAG],

  async run({flags}) {
    const settings = {
      offers: offersOf(await loadConfig(printWarning), flags.standby as number | undefined),
      ceiling: ceilingOf(flags),
      replyWithinMs: (flags['reply-within'] ?? REPLY_FLAG.default) as number,
    };
    // MCP clients pass their servers few variables.
    if (process.platform !== 'linux') await learnDepthFrom(psTable());
    const archive = openArchive(flags);
    const stop = new Latch();
    onStopSignal(() => stop.open());
    await serve(settings, {
      stateDir: stateDirFrom(flags),
      folderOf: async id => (await archive.entry(id))?.heading.cwd,
      stop,
      warn: printWarning,
    });
    archive.journal.close();
    // A client that holds our pipes without reading must not keep us alive.
    setTimeout(() => process.exit(), LAST_OUTPUT_MS).unref();
    return EXIT.ok;
  },
};

function offersOf(config: Config, standby?: number): Offer[] {
  return [...agentsOf(config)].map(([name, agent]) => ({
    provider: providerOf(name, {...agent, standby}),
    defaults: nested({...config.defaults, model: agent.model}),
  }));
}

function ceilingOf(flags: Given['flags']): Ceiling {
  const [first = '.', ...others] = (flags.folder ?? []) as string[];
  return {
    permissions: (flags.permissions ?? PERMISSIONS_FLAG.default) as Permissions,
    timeoutMs: (flags.timeout ?? TIMEOUT_FLAG.default) as number,
    folders: [allowedFolder(first), ...others.map(allowedFolder)],
  };
}

function allowedFolder(path: string): string {
  try {
    return realFolder(path);
  } catch {
    throw invalid(`${path} is not a folder that can be opened. Create it, or pass another as --folder.`);
  }
}
