import {homedir} from 'node:os';
import {join} from 'node:path';
import {count, type Kind, text} from '../bridge/kinds.js';
import {CAVEAT, describeLogReplay, describeProcess, readCodexLog, replayCodexLog} from '../replay/codex-log.js';
import {parseDuration} from '../settlement/duration.js';
import {invalid} from '../settlement/errors.js';
import {type CliCommand, JSON_FLAG} from './arguments.js';
import {EXIT} from './exit-codes.js';
import {inert, printJson, printText} from './output.js';

type Flags = {client?: string; since?: number; until?: number; replay?: string; turn?: number; json?: boolean};

const moment: Kind = {
  expects: 'a time such as 2026-03-01T14:00Z, or an age such as 2h',
  accepts: Number.isFinite,
  parse(given) {
    const age = parseDuration(given);
    if (age !== undefined) return Date.now() - age;
    return /^\d{4}-\d\d-\d\d/.test(given) ? Date.parse(given) : undefined;
  },
  placeholder: 'WHEN',
};

export const command: CliCommand = {
  usage: 'diagnose [logs_2.sqlite] [options]',
  about: `Says what Codex's own log proves about each app-server process and its turns, whoever the client was.
It does not change the log. The default is logs_2.sqlite in $CODEX_HOME, or else in ~/.codex.`,
  words: [0, 1],
  flags: [
    {flag: 'client', kind: text('NAME'), help: 'only the processes of this client'},
    {flag: 'since', kind: moment, help: `only those with rows from then on: ${moment.expects}`},
    {flag: 'until', kind: moment, help: 'only those with rows up to then'},
    {flag: 'replay', kind: text('PROCESS'), help: 'give the outcome of a turn of this pid or process'},
    {flag: 'turn', kind: count(1), help: 'the turn to replay (default: the last)'},
    JSON_FLAG,
  ],

  async run({words: [given], flags}) {
    const file = given ?? join(process.env.CODEX_HOME || join(homedir(), '.codex'), 'logs_2.sqlite');
    const {replay, turn, json, ...filter} = flags as Flags;
    const isFiltered = Object.keys(filter).length > 0;
    if (replay !== undefined) {
      if (isFiltered) throw invalid('--replay names its process. Leave out --client, --since and --until.');
      const replayed = replayCodexLog(file, {process: replay, turn});
      if (json) printJson(replayed);
      else printText(inert(describeLogReplay(replayed)));
      return EXIT.ok;
    }
    if (turn !== undefined) throw invalid('--turn chooses the turn to replay. Add --replay with a pid.');
    if ((filter.since ?? -Infinity) > (filter.until ?? Infinity)) throw invalid('--since is after --until. Swap them.');
    const processes = readCodexLog(file, filter);
    if (json) {
      printJson({file, processes, caveat: CAVEAT});
    } else {
      for (const each of processes) printText(inert(`${describeProcess(each)}\n`));
      if (processes.length === 0) printText(`No app-server process ${isFiltered ? 'fits' : 'is in the log'}.\n`);
      printText(`${CAVEAT}\n`);
    }
    return EXIT.ok;
  },
};
