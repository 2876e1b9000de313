// Where a reviewer works, and what it is told.

import {existsSync} from 'node:fs';
import {join, relative} from 'node:path';
import {invalid} from '../../base/errors.js';
import type {Calls} from '../../index.js';
import {rootOf} from '../../request/folder.js';
import {asData} from '../../wire/data.js';
import {pageOf} from './pages.js';

/** Leaves an agent's context room to read the files. */
const PATCH_BYTES = 100_000;

/** What `folder` is in the copy of these calls. */
export async function copyOf(writers: string[], folder: string, calls: Calls): Promise<string> {
  const copy = (await calls.unapplied()).find(({id, isWorktree}) => isWorktree && writers.includes(id))?.path;
  if (copy === undefined)
    throw invalid(
      `The call ${writers.at(-1)} has no copy any more: it changed nothing, or was applied or discarded. Start a review without \`workOf\`.`,
    );
  const inner = join(copy, relative(rootOf(folder), folder));
  return existsSync(inner) ? inner : copy;
}

export function reviewPrompt(prompt: string, patch: string, warnings: string[]): string {
  if (prompt.trim() === '') return prompt;
  const {content, nextOffset} = pageOf(patch, 0, PATCH_BYTES);
  const isWhole = nextOffset === undefined;
  const files = pageOf(isWhole ? '' : (patch.match(/^diff --git .*/gm) ?? []).join('\n'), 0, PATCH_BYTES).content;
  return [
    prompt,
    `The work to review is in your folder. ${isWhole ? 'This is its patch:' : 'Its patch is too long to give whole. It begins:'}`,
    asData(content, 'the patch'),
    ...(isWhole ? [] : ['Read the rest in these files:', asData(files, 'the patch')]),
    ...(warnings.length > 0 ? [asData(warnings.join('\n'), 'warnings about the patch')] : []),
  ].join('\n\n');
}
