import {constants} from 'node:fs';
import {access, lstat, realpath} from 'node:fs/promises';
import type {Channel, Setup} from '../../src/provider.js';
import {foldersUpFrom} from '../paths.js';
import {isGranted} from './permissions.js';
import {kindOf, pathsOf, type ToolCall} from './tool-fields.js';

/**
 * Whether a working sandbox would have let this edit through, so that the agent need not have asked. codex-acp asks to go
 * round a sandbox that failed, and does not say why.
 */
export async function isWithinSandbox(call: ToolCall, setup: Setup, channel: Channel): Promise<boolean> {
  if (kindOf(call) !== 'edit' || !isGranted(call, setup, false)) return false;
  const found = await channel.lookUp?.(async () => ({
    areWritable: (await Promise.all(pathsOf(call).map(isPlainlyWritable))).every(Boolean),
  }));
  return found?.areWritable === true;
}

/** A link may lead out of the sandbox, and a file's own mode may forbid the write. */
async function isPlainlyWritable(path: string): Promise<boolean> {
  try {
    const existing: string[] = [];
    for (const each of foldersUpFrom(path)) {
      if (await lstat(each).catch(() => undefined)) existing.push(each);
    }
    const [nearest = path, above = nearest] = existing;
    // To delete or replace a file takes its folder too.
    await Promise.all((nearest === path ? [path, above] : [nearest]).map(each => access(each, constants.W_OK)));
    return (await realpath(nearest)) === nearest;
  } catch {
    return false;
  }
}
