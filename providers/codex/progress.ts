import {asObject, asString, type Frame} from '../../src/provider.js';
import {ITEMS, NOTIFICATIONS} from './protocol.js';

/** The stream of an item that is newer than our tables. */
const STREAM = /^item\/.+(Delta|\/delta)$/;

/** Whether a notification shows work that is not reported as text or as a tool. A sub-agent's text is not. */
export function isProgress(method: string, params: Frame, isOurs: boolean): boolean {
  if (method === 'item/agentMessage/delta') return !isOurs && asString(params.delta) !== '';
  // With no input it only polls a command. That would keep one that never ends below its ceiling for ever.
  if (method === 'item/commandExecution/terminalInteraction') return asString(params.stdin) !== '';
  if (method !== 'item/started' && method !== 'item/completed') {
    return NOTIFICATIONS.get(method) === 'progress' || STREAM.test(method);
  }
  const item = asObject(params.item);
  const meaning = ITEMS.get(asString(item.type)) ?? 'progress';
  return meaning === 'message' ? !isOurs && asString(item.text) !== '' : meaning === 'progress';
}
