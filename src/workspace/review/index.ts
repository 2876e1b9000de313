// Gets the work ready for its reviewers: its patch, the instructions that held before it, and a place for each to read it in.
import {mkdirSync, realpathSync, writeFileSync} from 'node:fs';
import {basename, join} from 'node:path';
import {isAgentSetting} from '../../request/agent-settings.js';
import {isInside, isRootOfRepository} from '../../request/folder.js';
import type {ReviewSubject} from '../../request/request.js';
import {filesBelow} from '../caches.js';
import type {Contents} from '../contents.js';
import {copyFiles} from '../copy.js';
import {readableDiffOf} from '../diff.js';
import {holderOf, withPatch} from '../finding.js';
import {shown} from '../git.js';
import {prefixOf, scopeOf} from '../git-folder.js';
import {type Instruction, instructionsBefore, isInstructionFile} from '../instruction-files.js';
import {gapsOf} from '../messages.js';
import {byPath, isWhole} from '../patch.js';
import {write} from '../restore.js';
import {Tree} from '../tree.js';
import {catchUp, idOf} from '../work.js';
import {type Context, Workspace} from '../workspace.js';
import {changesOfCall, type Reviewed} from './call-changes.js';
import {changedTests} from './changed-tests.js';
import {changesInGit} from './git-changes.js';

/** A longer patch goes into a file, to leave the reviewer's context room for reading the code. */
const MAX_INLINE_BYTES = 100_000;

export type ReviewOrder = {
  /** The call's own folder, and that of the user. */
  cwd: string;
  origin: string;
  /** Without it, the call's own work. */
  subject?: ReviewSubject;
  /** The other calls that have worked on the task, oldest first. */
  earlier: string[];
  isToLand: boolean;
  check: string;
  /** The ids of patches that need no reviewer any more. */
  known: string[];
  reviewers: {mayWrite: boolean; skipsInstructionFiles: boolean}[];
};

/** A reviewer's working folder, in the repository `root`. */
export type ReviewPlace = {root: string; cwd: string};

export type WorkToReview = {
  id: string;
  files: string[];
  changedTests: string[];
  /** Sentences on what the patch lacks. */
  gaps: string[];
  patch: {text: string} | {file: string};
  instructions: Instruction[];
  /** In the reviewers' order. There are none if the patch is `known`. */
  places: ReviewPlace[];
};

export async function openReview(id: string, order: ReviewOrder, context: Context): Promise<WorkToReview> {
  const {git, storage} = context;
  const contents = context.contentsOf(id);
  storage.area('changes');
  const {userRoot, ...found} = await reviewedBy(id, order, contents, context);
  const within = order.subject?.within;
  const isShown = ({path}: {path: string}): boolean =>
    within?.some(folder => isInside(folder, join(userRoot, shown(path)))) ?? true;
  const reviewed = {...found, changes: found.changes.filter(isShown)};
  const {root, changes, touched} = reviewed;
  const hidden = found.changes.length - changes.length;
  const paths = changes.map(({path}) => path);
  const gaps = [
    ...found.gaps,
    ...(hidden > 0 ? [`The patch leaves out ${hidden} changed outside the allowed folders.`] : []),
  ];
  const brief = {id: reviewed.id, files: paths.map(shown), gaps};
  if (order.known.includes(reviewed.id))
    return {...brief, changedTests: [], patch: {text: ''}, instructions: [], places: []};

  const tree = new Tree(root);
  const prefix = isInside(userRoot, order.origin) ? prefixOf(userRoot, order.origin) : '';
  const instructions = instructionsBefore(byPath(touched), prefix, tree, contents);
  const text = await readableDiffOf(changes, git, contents);
  const newFolder = (name: string): string => {
    storage.area('reviews');
    mkdirSync(join(storage.reviewFolderOf(id), name), {recursive: true});
    return realpathSync.native(join(storage.reviewFolderOf(id), name));
  };
  const file = Buffer.byteLength(text) > MAX_INLINE_BYTES && join(newFolder('patch'), 'work.patch');
  if (file) writeFileSync(file, text);

  const hasInstructions = instructions.length > 0 || touched.some(({path}) => isInstructionFile(path));
  // An agent takes skills and more from its settings, whatever it is told to skip.
  const isMisleading = !reviewed.isInPlace || touched.some(({path}) => isAgentSetting(path));
  const places: ReviewPlace[] = [];
  for (const [number, {mayWrite, skipsInstructionFiles}] of order.reviewers.entries()) {
    const needsCopy = mayWrite || isMisleading || (hasInstructions && !skipsInstructionFiles);
    const top = needsCopy ? newFolder(join(String(number), basename(userRoot))) : root;
    if (needsCopy) await copyForReviewer(reviewed, top, contents, context);
    const cwd = join(top, shown(prefix.slice(0, -1)));
    places.push({root: top, cwd: new Tree(top).isFolder(prefix.slice(0, -1)) ? cwd : top});
  }
  const tests = changedTests(paths, order.check, prefix, tree);
  return {...brief, changedTests: tests, patch: file ? {file} : {text}, instructions, places};
}

export async function closeReview(id: string, {storage, records}: Context): Promise<void> {
  storage.throwAway(storage.reviewFolderOf(id));
  if (!(await records.of(id))) storage.throwAway(storage.folderOf(id));
}

/** `userRoot` is that of the user's own folder. */
async function reviewedBy(
  id: string,
  order: ReviewOrder,
  contents: Contents,
  context: Context,
): Promise<Reviewed & {userRoot: string}> {
  const {subject, cwd} = order;
  const own = await Workspace.of(id, context);
  if (subject && subject.call === undefined) {
    const {root, changes} = await changesInGit(subject, cwd, contents, context);
    const gaps = gapsOf({changes, notes: {}});
    return {
      root,
      userRoot: own?.record.root ?? root,
      isInPlace: true,
      id: idOf(changes),
      changes,
      touched: changes,
      gaps,
    };
  }
  const workspace = subject?.call
    ? await withPatch(await holderOf(subject.call, context), 'it took no snapshots', context)
    : own;
  if (!workspace) throw new Error('it has no snapshots');
  if (!subject) await catchUp(workspace);
  return {...(await changesOfCall(workspace, order, contents)), userRoot: workspace.record.root};
}

/** The work's files, with no instruction file, with the agents' settings as they were, and with no link to the repository. */
async function copyForReviewer(
  {root, changes, touched}: Reviewed,
  folder: string,
  contents: Contents,
  {git, storage}: Context,
): Promise<void> {
  const listing = ['ls-files', '-z', '--cached', '--others', '--exclude-standard'];
  const all = isRootOfRepository(root) ? await git.in(root).records(listing) : [...filesBelow('', new Tree(root))];
  const replaced = byPath([...changes.filter(isWhole), ...touched.filter(({path}) => isAgentSetting(path))]);
  const {holds} = scopeOf(root, root, storage.realStateDir);
  const paths = all.filter(path => holds(path) && !replaced.has(path) && !isInstructionFile(path));
  await copyFiles(paths, root, folder, git.signal);
  const writes = [...replaced.values()].map(({path, before, after}) => ({
    path,
    after: isAgentSetting(path) ? before : after,
  }));
  await write(
    writes.filter(({path, after}) => after?.hash && !isInstructionFile(path)),
    folder,
    contents,
    git.signal,
  );
}
