import {createSystem} from '../process/system.js';
import {idOf} from '../remote/call-names.js';
import {StoredCalls} from '../remote/stored-calls.js';
import {stateDirOf} from '../request/folder.js';
import {text} from '../request/value-types.js';
import type {Flag, Given} from './arguments.js';

export const STATE_DIR_FLAG: Flag = {
  flag: 'state-dir',
  kind: text('DIR'),
  help: 'where calls are recorded (default: $XDG_STATE_HOME/subagent-bridge)',
};

/** For commands that keep no deadline, and so can work in the journal themselves. A bridge would double their time. */
export function openStoredCalls(flags: Given['flags']): StoredCalls {
  return new StoredCalls(stateDirOf(flags['state-dir']), createSystem());
}

/** The same, with the id that a `<call>` stands for. */
export async function openCall(word: string, flags: Given['flags']): Promise<{id: string; calls: StoredCalls}> {
  const calls = openStoredCalls(flags);
  return {id: await idOf(word, calls), calls};
}
