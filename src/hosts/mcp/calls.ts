// Which calls a client may reach. They are found, followed and ended by the bridge.
import type {Bridge} from '../../bridge/api.js';
import type {CallControl} from '../../remote/control.js';
import {RemoteCall} from '../../remote/remote-call.js';
import {invalid} from '../../settlement/errors.js';
import type {OwnCalls} from '../own-calls.js';
import type {Ceiling} from './ceiling.js';

/** This server's own call, or any host's in the allowed folders. */
export async function callToFollow(
  {internal}: Bridge,
  ceiling: Ceiling,
  calls: OwnCalls,
  id: string,
): Promise<CallControl> {
  await calls.visible(id, ceiling.folders);
  return internal.local(id) ?? new RemoteCall(await internal.stored().entry(id), internal.stored());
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
  const remote = await callToFollow(bridge, ceiling, calls, id);
  const found = await bridge.get(id);
  if (found && 'kind' in found) return undefined;
  if (await calls.controls(id, ceiling.folders)) return remote;
  throw invalid(
    `The call ${id} is run by another process, whose ceiling may be higher than this server's. Use subagent_wait.`,
  );
}
