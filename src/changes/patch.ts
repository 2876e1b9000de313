import {isUtf8} from 'node:buffer';
import {join} from 'node:path';
import pMap from 'p-map';
import {type Git, indexInfo} from './git.js';
import {type Change, type FileRecord, isWhole} from './record.js';
import {AS_THEY_ARE, configure, makeGitDir, through} from './survey.js';
import {AT_ONCE, MODES} from './work-tree.js';

/** The changes as `git apply` takes them. Text that is not UTF-8 goes as binary, so that a string holds all of it exactly. */
export async function patchOf(changes: Change[], git: Git, record: FileRecord): Promise<string> {
  const isText = async ({path, before, after}: Change): Promise<boolean> => {
    const contents = await Promise.all([before, after].map(version => record.contentOf(version)));
    return isUtf8(Buffer.from(path, 'latin1')) && contents.every(content => !content || isUtf8(content.bytes));
  };
  const whole = changes.filter(isWhole);
  const areText = await pMap(whole, isText, AT_ONCE);
  const [text, others] = [true, false].map(wanted => whole.filter((_, index) => areText[index] === wanted));
  return (await diff(text ?? [], true, git, record)) + (await diff(others ?? [], false, git, record));
}

/** To the bytes as they are, as the patch was taken: with none of the repository's filters or settings. */
export function applyPatch(patch: string, root: string, git: Git, record: FileRecord): Promise<unknown> {
  return record.inScratch(gitDir => {
    makeGitDir(gitDir, AS_THEY_ARE);
    configure(gitDir, '');
    return through(git, gitDir, root).text(['apply', '--whitespace=nowarn'], Buffer.from(patch));
  });
}

function diff(changes: Change[], isText: boolean, git: Git, record: FileRecord): Promise<string> | string {
  if (changes.length === 0) return '';
  return record.inScratch(async gitDir => {
    makeGitDir(gitDir, isText ? '' : '* -diff\n');
    configure(gitDir, `bare = true\nquotePath = ${!isText}\n`);
    const treeOf = async (side: 'before' | 'after'): Promise<string> => {
      const own = git.plain.in(join(record.folder, 'files'), {GIT_DIR: gitDir, GIT_INDEX_FILE: join(gitDir, side)});
      const files = changes.flatMap(({path, [side]: version}) => (version ? {path, ...version} : []));
      const names = files.map(({hash}) => `${hash}\n`).join('');
      const oids = (await own.text(['hash-object', '-w', '--no-filters', '--stdin-paths'], names)).split('\n');
      const entries = files.map(({path, kind}, index) => ({path, mode: MODES[kind], oid: oids[index] ?? ''}));
      await own.text(['-c', 'core.protectNTFS=false', 'update-index', '-z', '--index-info'], indexInfo(entries));
      return own.text(['write-tree']);
    };
    const trees = await Promise.all([treeOf('before'), treeOf('after')]);
    return (
      await git.plain.in(gitDir, {GIT_DIR: gitDir}).bytes(['diff-tree', '-r', '--patch', '--binary', ...trees])
    ).toString();
  });
}
