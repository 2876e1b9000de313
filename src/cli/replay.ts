import {existsSync} from 'node:fs';
import {invalid} from '../base/errors.js';
import {excerpt} from '../base/text.js';
import {describeLogReplay, isCodexLog, replayCodexLog} from '../diagnose/index.js';
import type {Difference} from '../replay/differences.js';
import {type Recording, readRecording} from '../replay/recording.js';
import {replay} from '../replay/replay.js';
import {count, text} from '../request/value-types.js';
import {type CliCommand, type Given, JSON_FLAG} from './arguments.js';
import {EXIT} from './exit-codes.js';
import {inert, type Output} from './output.js';
import {recordingOf} from './recorded-call.js';
import {openState, STATE_DIR_FLAG} from './state.js';
import {remarksOn, summaryOf} from './summary.js';

/** How much of two long strings is shown before the place where they part. */
const LEAD_IN = 20;

export const command: CliCommand = {
  usage: 'replay <call or file> [options]',
  about: `Feeds a recorded call through the provider and the bridge's rules again, and starts no agent.
It exits 0 if the outcome is the recorded one, whatever that was, and 1 if it differs.
The file is one that "export" wrote, or Codex's logs_2.sqlite.`,
  words: [1, 1],
  flags: [
    {flag: 'process', kind: text('PID'), help: "in Codex's log: the process, if it has several"},
    {flag: 'turn', kind: count(1), help: "in Codex's log: the turn (default: the last)"},
    STATE_DIR_FLAG,
    JSON_FLAG,
  ],

  async run({words: [source = ''], flags}, out) {
    if (isCodexLog(source)) return replayLog(source, flags, out);
    if (flags.process !== undefined || flags.turn !== undefined) {
      throw invalid(`--process and --turn are for Codex's log, and ${source} is not one. Leave them out.`);
    }
    const {outcome, differences} = await replay(await find(source, flags));
    if (flags.json) {
      out.json(outcome);
    } else {
      out.answer(outcome.text);
      for (const line of [...remarksOn(outcome), summaryOf(outcome)]) out.error(line);
      if (differences.length === 0) out.error('The replay matches the recorded outcome.');
    }
    for (const difference of differences) out.error(describe(difference));
    return differences.length === 0 ? EXIT.ok : EXIT.failed;
  },
};

async function find(source: string, flags: Given['flags']): Promise<Recording> {
  const stored = openState(flags);
  if (!existsSync(source) && !source.endsWith('.sqlite')) return recordingOf(await stored.find(source), stored);
  try {
    return readRecording(source);
  } catch (error) {
    // An id such as "docs" may also be the name of something in the current folder.
    const id = await stored.find(source).catch(() => undefined);
    if (id !== undefined) return recordingOf(id, stored);
    throw error;
  }
}

function replayLog(file: string, flags: Given['flags'], out: Output): number {
  const choice = {process: flags.process as string | undefined, turn: flags.turn as number | undefined};
  const replayed = replayCodexLog(file, choice);
  if (flags.json) {
    out.json(replayed.outcome);
    out.error(describeLogReplay(replayed).trimEnd());
  } else {
    out.text(inert(describeLogReplay(replayed)));
  }
  return EXIT.ok;
}

function describe({field, recorded, replayed}: Difference): string {
  const [before = 'nothing', after = 'nothing'] = [recorded, replayed].map(value => JSON.stringify(value));
  let shared = 0;
  while (shared < before.length && before[shared] === after[shared]) shared++;
  const show = (json: string): string => excerpt(shared > LEAD_IN ? `…${json.slice(shared - LEAD_IN)}` : json);
  return `differs: ${field}: recorded ${show(before)}, replayed ${show(after)}`;
}
