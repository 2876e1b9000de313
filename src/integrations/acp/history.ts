// A session that a client loads again comes from the journal.

import type {SessionUpdate} from '@agentclientprotocol/sdk';
import type {Calls, Outcome} from '../../index.js';
import {ACP_SESSION} from '../../request/recorded.js';
import {withoutTags} from '../../wire/data.js';
import {errorLine} from '../outcome-text.js';
import {chunkOf} from './updates.js';

/** Its ended calls, oldest first, with those that the user has added by `continue`. */
export async function historyOf(sessionId: string, calls: Calls): Promise<Outcome[]> {
  const [newest] = await calls.list({metadata: {[ACP_SESSION]: sessionId}, limit: 1});
  const members = (newest && (await calls.inspect(newest.id)))?.conversation ?? [];
  const found = await Promise.all(members.map(({id}) => calls.get(id)));
  return found.filter(call => call !== undefined && 'kind' in call);
}

/** The call to go on from. An agent need not have saved a session in which nothing came about, so that begins anew. */
export function lastOf(history: Outcome[]): Outcome | undefined {
  const hasBegun = history.some(({ok, text, changes}) => ok || text !== '' || changes?.files.length);
  return hasBegun ? history.findLast(({sessionId}) => sessionId !== undefined) : undefined;
}

export async function* replayOf(history: Outcome[], calls: Calls): AsyncIterable<SessionUpdate> {
  for (const outcome of history) {
    const prompt = (await calls.inspect(outcome.id))?.request.prompt ?? '';
    yield chunkOf('user_message_chunk', withoutTags(prompt));
    if (outcome.text !== '') yield chunkOf('agent_message_chunk', outcome.text);
    if (outcome.error) yield chunkOf('agent_thought_chunk', errorLine(outcome.error));
  }
}
