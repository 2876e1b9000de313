import {openCalls} from '../bridge/calls.js';
import type {Calls} from '../index.js';
import {text} from '../request/value-types.js';
import type {Flag, Given} from './arguments.js';

export const STATE_DIR_FLAG: Flag = {
  flag: 'state-dir',
  kind: text('DIR'),
  help: 'where calls are recorded (default: $XDG_STATE_HOME/subagent-bridge)',
};

/** For commands that keep no deadline. A bridge would double their time. */
export function openState(flags: Given['flags']): Calls {
  return openCalls({stateDir: flags['state-dir']});
}

/** The same, with the id that a `<call>` stands for. */
export async function openCall(word: string, flags: Given['flags']): Promise<{id: string; calls: Calls}> {
  const calls = openState(flags);
  return {id: await calls.find(word), calls};
}
