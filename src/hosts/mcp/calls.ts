// Which calls a client may reach. They are found, followed and ended by the bridge.
import type {Bridge} from '../../bridge/api.js';
import type {CallControl} from '../../remote/control.js';
import {RemoteCall} from '../../remote/remote-call.js';
import {invalid} from '../../settlement/errors.js';
import type {OwnCalls} from '../own-calls.js';
import {allowsFolder, type Ceiling} from './ceiling.js';

/** This server's own call, or any host's in the allowed folders. */
export async function callToFollow({internal}: Bridge, ceiling: Ceiling, id: string): Promise<CallControl> {
  const own = internal.local(id);
  if (own) return own;
  const entry = await internal.stored().store.entry(id);
  if (entry && allowsFolder(ceiling, entry.heading.cwd)) return new RemoteCall(entry, internal.stored());
  throw invalid(`There is no call "${id}" in the allowed folders. Pass the id that a subagent tool gave.`);
}

/** The call to steer or cancel, or `undefined` if it is over. */
export async function callToChange(
  bridge: Bridge,
  ceiling: Ceiling,
  calls: OwnCalls,
  id: string,
): Promise<CallControl | undefined> {
  const own = bridge.internal.local(id);
  if (own) return own.settled.isOpen ? undefined : own;
  const remote = await callToFollow(bridge, ceiling, id);
  const found = await bridge.get(id);
  if (found && 'kind' in found) return undefined;
  if (await calls.has(id, ceiling.folders)) return remote;
  throw invalid(
    `The call ${id} is run by another process, whose ceiling may be higher than this server's. Use subagent_wait.`,
  );
}
