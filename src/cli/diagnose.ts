import {join} from 'node:path';
import {systemClock} from '../base/clock.js';
import {parseDuration} from '../base/duration.js';
import {invalid} from '../base/errors.js';
import {CAVEAT, describeLogReplay, describeProcess, readCodexLog, replayCodexLog} from '../diagnose/index.js';
import {homeIn} from '../home.js';
import {count, text, type ValueType} from '../request/value-types.js';
import {type CliCommand, JSON_FLAG} from './arguments.js';
import {EXIT} from './exit-codes.js';
import {inert} from './output.js';

type Flags = {client?: string; since?: number; until?: number; replay?: string; turn?: number; json?: boolean};

const moment: ValueType = {
  expects: 'a time such as 2026-03-01T14:00Z, or an age such as 2h',
  accepts: Number.isFinite,
  parse(given) {
    const age = parseDuration(given);
    if (age !== undefined) return systemClock.date() - age;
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

  async run({words: [given], flags}, out) {
    const file = given ?? join(process.env.CODEX_HOME || join(homeIn(), '.codex'), 'logs_2.sqlite');
    const {replay, turn, json, ...filter} = flags as Flags;
    const isFiltered = Object.keys(filter).length > 0;
    if (replay !== undefined) {
      if (isFiltered) throw invalid('--replay names its process. Leave out --client, --since and --until.');
      const replayed = replayCodexLog(file, {process: replay, turn});
      if (json) out.json(replayed);
      else out.text(inert(describeLogReplay(replayed)));
      return EXIT.ok;
    }
    if (turn !== undefined) throw invalid('--turn chooses the turn to replay. Add --replay with a pid.');
    if ((filter.since ?? -Infinity) > (filter.until ?? Infinity)) throw invalid('--since is after --until. Swap them.');
    const processes = readCodexLog(file, filter);
    if (json) {
      out.json({file, processes, caveat: CAVEAT});
    } else {
      for (const each of processes) out.text(inert(`${describeProcess(each)}\n`));
      if (processes.length === 0) out.text(`No app-server process ${isFiltered ? 'fits' : 'is in the log'}.\n`);
      out.text(`${CAVEAT}\n`);
    }
    return EXIT.ok;
  },
};
