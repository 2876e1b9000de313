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

/** The name of the batch that these words stand for, if they are just that. */
export async function batchIn(
  [word = '', ...more]: string[],
  calls: Calls,
  signal?: AbortSignal,
): Promise<string | undefined> {
  return more.length === 0 && (await calls.batch(word, {signal})).length > 0 ? word : undefined;
}

/** The ids that the words stand for. A batch stands for the newest call of each of its tasks. */
export async function idsOf(words: string[], calls: Calls, signal?: AbortSignal): Promise<string[]> {
  const idsOfWord = async (word: string): Promise<string[]> => {
    const members = await calls.batch(word, {signal});
    return members.length > 0 ? members.map(({id}) => id) : [await calls.find(word, {signal})];
  };
  return (await Promise.all(words.map(idsOfWord))).flat();
}
