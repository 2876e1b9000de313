import {relative, resolve} from 'node:path';
import type {Setup} from '../../src/provider.js';
import {isInside, withSlashes} from '../paths.js';

/** Claude Code asks before it edits these, since a program runs what they hold. */
const PROTECTED =
  /(?:^|\/)\.(?:git|claude|vscode|idea|husky|devcontainer|gitconfig|gitmodules|mcp\.json|claude\.json|\w*(?:sh|npm|yarn|ripgrep)rc|\w*profile|zshenv|envrc)(?:\/|$)/i;

/** Whether the level and the added folders cover an edit of this file, so that Claude Code may judge the rest. */
export async function mayEdit(
  file: string,
  setup: Setup,
  realPathOf: (path: string) => Promise<string | undefined>,
): Promise<boolean> {
  const {permissions, cwd, trust, addDirs = [], lockedPaths = []} = setup;
  const isOpen = (path: string): boolean =>
    !lockedPaths.some(locked => isInside(locked, path)) &&
    [cwd, ...addDirs].some(
      folder => isInside(folder, path) && !(trust && PROTECTED.test(withSlashes(relative(folder, path)))),
    );
  const path = resolve(cwd, file);
  if (permissions !== 'workspace-write' || !/^[^~]/.test(file) || !isOpen(path)) return false;
  // Claude Code asks about a link that leads out. But a hook could answer that, and it knows nothing of locked paths.
  if (!trust && lockedPaths.length === 0) return true;
  const real = await realPathOf(path);
  return real !== undefined && isOpen(real);
}
