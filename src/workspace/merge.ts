import type {Contents} from './contents.js';
import type {Git} from './git.js';
import {isSame, type Version} from './patch.js';

type Side = Version | undefined;

/** What a file that is `now` becomes by the change from `from` to `to`. A missing side is a missing file. */
export async function merged([from, now, to]: Side[], git: Git, contents: Contents): Promise<Side | 'conflict'> {
  if (isSame(now, to) || isSame(from, to)) return now;
  if (isSame(now, from)) return to;
  if (!from || !now || !to || [from, now, to].some(({kind}) => kind === 'link')) return 'conflict';
  const kind = from.kind === to.kind ? now.kind : to.kind;
  if (now.hash === from.hash) return {kind, hash: to.hash};
  if (to.hash === from.hash || to.hash === now.hash) return {kind, hash: now.hash};
  // Git would not notice a damaged one.
  for (const version of [from, to]) contents.bytesOf(version);
  const files = [now, from, to].map(version => contents.fileOf(version));
  const {code, stdout} = await git.through(contents.scratchFolder()).attempt(['merge-file', '--stdout', ...files]);
  // It also refuses a binary file.
  return code === 0 ? {kind, hash: await contents.add([stdout])} : 'conflict';
}
