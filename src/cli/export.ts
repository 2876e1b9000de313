import {resolve} from 'node:path';
import {writeRecording} from '../replay/recording.js';
import {type CliCommand, JSON_FLAG} from './arguments.js';
import {EXIT} from './exit-codes.js';
import {recordingOf} from './recorded-call.js';
import {openCall, STATE_DIR_FLAG} from './state.js';

export const command: CliCommand = {
  usage: 'export <call> <file> [options]',
  about: 'Writes a settled call to a new, self-contained SQLite file, which "replay" reads on any machine.',
  words: [2, 2],
  flags: [STATE_DIR_FLAG, JSON_FLAG],

  async run({words: [word = '', file = ''], flags}, out) {
    const {id, calls} = await openCall(word, flags);
    writeRecording(file, await recordingOf(id, calls));
    out.warning(`${file} holds the prompt and all output of the agent and its tools. Check it before you share it.`);
    if (flags.json) out.json({id, file: resolve(file)});
    return EXIT.ok;
  },
};
