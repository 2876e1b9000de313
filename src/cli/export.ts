import {resolve} from 'node:path';
import {writeRecording} from '../replay/recording.js';
import {type CliCommand, JSON_FLAG} from './arguments.js';
import {EXIT} from './exit-codes.js';
import {recordingOf} from './recorded-call.js';
import {openStoredCalls, STATE_DIR_FLAG} from './state.js';

export const command: CliCommand = {
  usage: 'export <id> <file> [options]',
  about: 'Writes a settled call to a new, self-contained SQLite file, which "replay" reads on any machine.',
  words: [2, 2],
  flags: [STATE_DIR_FLAG, JSON_FLAG],

  async run({words: [id = '', file = ''], flags}, out) {
    writeRecording(file, await recordingOf(id, openStoredCalls(flags)));
    out.warning(`${file} holds the prompt and all output of the agent and its tools. Check it before you share it.`);
    if (flags.json) out.json({id, file: resolve(file)});
    return EXIT.ok;
  },
};
