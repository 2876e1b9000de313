import {writeFile} from 'node:fs/promises';
import {join} from 'node:path';
import type {Git} from './git.js';
import type {FileRecord} from './record.js';
import type {Content} from './work-tree.js';

type Side = Content | undefined;

export function isSame(one: Side, other: Side): boolean {
  return one && other ? one.kind === other.kind && one.bytes.equals(other.bytes) : one === other;
}

/** What a file that is `now` becomes by the change from `from` to `to`. A missing side is a missing file. */
export async function merged([from, now, to]: Side[], git: Git, record: FileRecord): Promise<Side | 'conflict'> {
  if (isSame(now, to) || isSame(from, to)) return now;
  if (isSame(now, from)) return to;
  if (!from || !now || !to || [from, now, to].some(({kind}) => kind === 'link')) return 'conflict';
  const kind = from.kind === to.kind ? now.kind : to.kind;
  if (now.bytes.equals(from.bytes)) return {kind, bytes: to.bytes};
  if (to.bytes.equals(from.bytes) || to.bytes.equals(now.bytes)) return {kind, bytes: now.bytes};
  return record.inScratch(async folder => {
    const sides = {now, from, to};
    await Promise.all(Object.entries(sides).map(([name, {bytes}]) => writeFile(join(folder, name), bytes)));
    const {code, stdout} = await git.plain
      .in(folder, {GIT_DIR: folder})
      .attempt(['merge-file', '--stdout', ...Object.keys(sides)]);
    // It also refuses a binary file.
    return code === 0 ? {kind, bytes: stdout} : 'conflict';
  });
}
