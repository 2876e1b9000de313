// How a person names a call in a command.

import {invalid} from '../base/errors.js';
import {realFolder} from '../request/folder.js';
import type {Entry} from '../store/entry.js';
import type {Journal, Wait} from './journal-client.js';
import type {StoredCalls} from './stored-calls.js';

const BEGINNING = /^[\da-f]{6}[\da-f-]{0,29}$/;
const MOST_CANDIDATES = 10;

export async function callsStartingWith(word: string, store: Journal): Promise<Entry[]> {
  return BEGINNING.test(word) ? store.startingWith(word, MOST_CANDIDATES) : [];
}

/** The id that a `<call>` stands for: itself, a name's newest call, `last`, or the beginning of a generated id. */
export async function idOf(word: string, calls: StoredCalls, wait: Wait = {}): Promise<string> {
  const {folder} = calls;
  const store = calls.waiting(wait);
  if (await store.entry(word)) return word;
  if (await store.batchNamed(word))
    throw invalid(`"${word}" is a batch, and this takes one call. "subagent-bridge list ${word}" shows their ids.`);
  const named = await store.newestNamed(word);
  // A name goes on with its conversation.
  if (named) return ((await store.conversation(named.conversation)).at(-1) ?? named).id;
  if (word === 'last') return lastIn(realFolder('.'), store);
  const candidates = await callsStartingWith(word, store);
  const [first] = candidates;
  if (!first) throw invalid(`There is no call "${word}" in ${folder}. "subagent-bridge list" shows the ids.`);
  if (candidates.length === 1) return first.id;
  const lines = candidates.map(({id, heading}) => `  ${id}  ${heading.provider}  ${heading.prompt.slice(0, 40)}`);
  throw invalid([`"${word}" fits several calls. Give more of its id:`, ...lines].join('\n'));
}

async function lastIn(folder: string, store: Journal): Promise<string> {
  const [last] = await store.newest(1, {folder});
  if (last) return last.id;
  throw invalid(`No call has worked in ${folder}, so there is no "last" here. "subagent-bridge list" shows the ids.`);
}
