// The tasks that `--each` names: the lines of a file, or the files of a folder.
import {readdirSync, statSync} from 'node:fs';
import {join} from 'node:path';
import {invalid} from '../../base/errors.js';
import {readTextFile} from '../../config/text-file.js';
import type {BatchPrompt} from '../../index.js';
import {MOST_CHARACTERS} from '../../request/batch.js';
import {pathOf} from '../../request/folder.js';

/** What editors and file managers leave in a folder. */
const NO_TASK = /^(?:\.|~\$|#.*#$)|(?:~|\.(?:sw[op]|bak|orig|tmp))$|^(?:thumbs\.db|desktop\.ini)$|:Zone\.Identifier$/i;

export function readTaskList(path: string, warn: (message: string) => void): BatchPrompt[] {
  const isFolder = path !== '-' && statSync(pathOf(path), {throwIfNoEntry: false})?.isDirectory();
  const tasks = isFolder ? filesOf(path, warn) : linesOf(path);
  if (tasks.length > 0) return tasks;
  throw invalid(
    `${path === '-' ? 'Standard input' : path} has no task. Give each a ${isFolder ? 'file' : 'line'} of its own.`,
  );
}

function linesOf(path: string): string[] {
  const text = readTextFile(path === '-' ? 0 : path, MOST_CHARACTERS);
  return text.split(/[\r\n]+/).flatMap(line => line.trim() || []);
}

/** In the order of a file manager, where 2 comes before 10. */
function filesOf(folder: string, warn: (message: string) => void): BatchPrompt[] {
  const names = readdirSync(pathOf(folder)).filter(name => !NO_TASK.test(name));
  return names.sort(new Intl.Collator('en', {numeric: true}).compare).flatMap(label => {
    const path = join(folder, label);
    if (statSync(pathOf(path), {throwIfNoEntry: false})?.isFile() === false) {
      warn(`${path} is no file, and is left out.`);
      return [];
    }
    const prompt = readTextFile(path, MOST_CHARACTERS).replace(/\r\n?/g, '\n').trim();
    if (prompt === '') throw invalid(`${path} is empty. Write its task, or remove it.`);
    return {prompt, label};
  });
}
