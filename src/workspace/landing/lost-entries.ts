// `git commit` reads the index before it locks it. One that has begun just before a landing writes the old index back, and then
// fails at the branch. The user's next commit would take the landed work out again.

import {existsSync} from 'node:fs';
import {join} from 'node:path';
import {isDeepStrictEqual} from 'node:util';
import {type Clock, sleep} from '../../base/clock.js';
import {messageOf, PassingFailure} from '../../base/errors.js';
import {whileLocked} from '../../store/retry.js';
import type {Git} from '../git.js';
import {repositoryAt} from '../repository.js';

/** For such a git to get from its reading to its lock, and to give that up. */
const [READING_MS, LOCK_MS] = [20, 1000];

/** Stages again the paths whose entries have gone back to `from`. A failure gives a warning, since the work has landed either way. */
export async function restoreLostEntries(
  from: string,
  to: string,
  place: string,
  git: Git,
  clock: Clock,
): Promise<string[]> {
  const end = clock.now() + LOCK_MS;
  const restore = async (): Promise<string[]> => {
    const [{gitDir}, landed] = await Promise.all([
      repositoryAt(git, place),
      git.differences(['diff-tree', from, to]),
      sleep(clock, READING_MS),
    ]);
    if (existsSync(join(gitDir, 'index.lock'))) throw new PassingFailure('another git has locked it');
    const staged = new Map(
      (await git.differences(['diff-index', '--cached', to])).map(each => [each.path, each.after]),
    );
    const lost = landed.filter(({path, before}) => isDeepStrictEqual(staged.get(path), before)).map(({after}) => after);
    if (lost.length > 0) await git.setEntries(lost);
    return [];
  };
  return whileLocked(restore, clock, () => clock.now() < end).catch(error => [
    `The work has landed, but it is not confirmed that the index of ${place} holds it: ${messageOf(error)}. See that "git diff --cached" does not take it back, before you commit.`,
  ]);
}
