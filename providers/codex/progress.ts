import {asObject, asString, type Frame} from '../../src/provider.js';
import {toolOf} from './items.js';

const STREAMS = /^item\/.+(Delta|\/delta|\/summaryPartAdded|\/patchUpdated|\/progress)$/;
const MILESTONES = new Set(['turn/plan/updated', 'thread/compacted']);
/** Our own input comes back as an item. An empty message says nothing until its text arrives. */
const NO_WORK = new Set(['userMessage', 'hookPrompt', 'agentMessage']);

/** Whether a notification shows work that is not reported as text or as a tool. A sub-agent's text and tools are not. */
export function isProgress(method: string, params: Frame, isOurs: boolean): boolean {
  if (method === 'item/agentMessage/delta') return !isOurs && asString(params.delta) !== '';
  // With no input it only polls a command. That would keep one that never ends below its ceiling for ever.
  if (method === 'item/commandExecution/terminalInteraction') return asString(params.stdin) !== '';
  if (method !== 'item/started' && method !== 'item/completed') return STREAMS.test(method) || MILESTONES.has(method);
  const item = asObject(params.item);
  if (item.type === 'agentMessage' && !isOurs) return asString(item.text) !== '';
  return !NO_WORK.has(asString(item.type)) && !(isOurs && toolOf(item));
}
