// The hooks in the user's settings. Codex runs one only after the user has reviewed it, and skips any other without a word.
import {asObjects, asString, type Frame, type JsonRpc, type Setup} from '../../src/provider.js';

/** The events at which a hook can keep something from happening. A `PermissionRequest` hook never decides in a call. */
const GUARDS: unknown[] = ['preToolUse', 'userPromptSubmit', 'preModelRequest'];

export const HOW_TO_REVIEW = 'review it with /hooks in "codex"';

export async function listHooks(rpc: JsonRpc, cwd: string): Promise<Frame[]> {
  const {data} = await rpc.request('hooks/list', {cwds: [cwd]});
  return asObjects(data).flatMap(entry => asObjects(entry.hooks));
}

export function nameOfHook({eventName, sourcePath}: Frame): string {
  const event = asString(eventName);
  return `${event.charAt(0).toUpperCase()}${event.slice(1)} hook in ${asString(sourcePath)}`;
}

export function isTrustedByCall({source}: Frame, {trust}: Setup): boolean {
  return trust === true && source === 'project';
}

export function isSkipped(hook: Frame, setup: Setup): boolean {
  const isUnreviewed = hook.trustStatus === 'untrusted' || hook.trustStatus === 'modified';
  return hook.enabled !== false && isUnreviewed && !isTrustedByCall(hook, setup);
}

export function warningsOfLostGuards(hooks: Frame[], setup: Setup): string[] {
  const lost = hooks.filter(hook => GUARDS.includes(hook.eventName) && !hook.async && isSkipped(hook, setup));
  return [...new Set(lost.map(nameOfHook))].map(
    name => `Codex skips a ${name}, which is new or changed, so it checked nothing. To have it run, ${HOW_TO_REVIEW}.`,
  );
}

export function readsPrompts(hook: Frame, setup: Setup): boolean {
  return hook.eventName === 'userPromptSubmit' && hook.enabled !== false && !isSkipped(hook, setup);
}
