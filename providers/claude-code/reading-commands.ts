// Claude Code runs a command that only reads without asking, but it never says so of one that matches a rule.
import {realpath} from 'node:fs/promises';
import {isAbsolute, join} from 'node:path';
import {foldersUpFrom, isInside} from '../paths.js';
import {entryOf} from '../tables.js';
import {type Step, stepsOf} from './shell-steps.js';

/** Whether a program only reads when it has these arguments. */
type Reads = (args: string[]) => boolean;

/** No argument makes them write or start a program. */
const PLAIN =
  `basename cat cmp comm cut df diff dirname du echo egrep false fgrep grep head id ls md5sum nl od pwd readlink
  realpath seq sha1sum sha256sum sleep stat tac tail tr true uname wc which whoami`.split(/\s+/);

const GIT_READS =
  `blame cat-file describe diff for-each-ref grep log ls-files ls-tree merge-base rev-list rev-parse shortlog
  show status`.split(/\s+/);
/** With other arguments, these subcommands write. */
const GIT_LISTS =
  /^(?:(?:branch|tag)(?: (?:-[arv]+|--all|--remotes|--verbose|--show-current))*(?: (?:-l|--list)(?: [^-\s]\S*)*)?|remote(?: -v)?|reflog(?: -\d+)?|(?:stash|worktree) list|config --get [\w.-]+)$/;
const GIT_WRITES_OR_STARTS = [
  'output',
  'ext-diff',
  'textconv',
  'filters',
  'open-files-in-pager',
  'show-signature',
  'remerge-diff',
  'diff-merges',
  'alternate-refs',
  'help',
];

const CONDITIONAL: Record<string, Reads> = {
  date: args => args.every(arg => /^(?:\+|-u$)/.test(arg)),
  file: without(/^-\w*[CzZ]/, ['compile', 'uncompress', 'uncompress-noreport']),
  find: without(/^-(?:delete|exec|ok|fprint|fls|files0)/),
  git(args) {
    const [subcommand = '', ...rest] = args[0] === '--no-pager' ? args.slice(1) : args;
    if (!GIT_READS.includes(subcommand)) return GIT_LISTS.test([subcommand, ...rest].join(' '));
    // A format with a signature starts gpg.
    return without(/^-\w*O|%G|%\(\*?signature/, GIT_WRITES_OR_STARTS)(rest);
  },
  jq: without(/\b(?:env|ENV|import|include)\b|^-\w*[fL]/, ['from-file']),
  rg: without(/^-\w*z/, ['pre', 'hostname-bin', 'search-zip']),
  sed: ([flag, script = '', ...files]) => flag === '-n' && /^[\d,$]+p$/.test(script) && without(/^-/)(files),
  sort: without(/^-\w*[oT]/, ['output', 'compress-program', 'temporary-directory']),
  tree: without(/^-\w*[oR]/),
  // Its second operand is a file to write.
  uniq: args => args.every(arg => /^-[cdiu]+$/.test(arg)),
};

/** Whether a command writes nothing, starts nothing else, and names no file outside the folders. Unclear is no. */
export async function onlyReads(command: string, cwd: string, folders: string[]): Promise<boolean> {
  const steps = await stepsOf(command);
  if (!steps?.length || !steps.every(step => stays(step, cwd) || reads(step))) return false;
  // Git would take a folder of the project that has a HEAD for a repository, and run what its config names.
  const heads = steps.some(({program}) => program === 'git') ? foldersUpFrom(cwd).map(up => join(up, 'HEAD')) : [];
  if ((await realPathsOf(heads)).length > 0) return false;
  // Not `join`: after a link, `..` is the parent of the link's target.
  const paths = steps
    .flatMap(({args}) => args.flatMap(pathsIn))
    .map(path => (isAbsolute(path) ? path : `${cwd}/${path}`));
  return (await realPathsOf([cwd, ...paths])).every(path => folders.some(folder => isInside(folder, path)));
}

/** Of those that exist. */
async function realPathsOf(paths: string[]): Promise<string[]> {
  return (await Promise.all(paths.map(path => realpath(path).catch(() => [])))).flat();
}

function stays({program, args: [folder, ...more]}: Step, cwd: string): boolean {
  return (
    program === 'cd' &&
    more.length === 0 &&
    folder?.isGlob === false &&
    [cwd, '.'].includes(folder.value.replace(/(?<=.)\/$/, ''))
  );
}

function reads({program, args}: Step): boolean {
  const values = args.map(({value}) => value);
  const globs = args.flatMap(({value, isGlob}) => (isGlob ? value : []));
  // These name files that `pathsIn` does not see.
  if (
    !without(/^-\w.*\//, ['files0-from', 'files-from'])(values) ||
    globs.some(glob => /\.\.|(?:^|\/)\.[*?[]/.test(glob))
  )
    return false;
  if (PLAIN.includes(program)) return true;
  // A file's name could pass for an option.
  return globs.every(glob => /^[\w./]/.test(glob)) && entryOf(CONDITIONAL, program)?.(values) === true;
}

/** Whatever could be a path. Of a glob, the folder in which it starts. */
function pathsIn({value, isGlob}: Step['args'][number]): string[] {
  return isGlob ? [value.replace(/[^/]*[*?[].*/s, '')] : [value, value.slice(value.indexOf('=') + 1)];
}

/** A long option also counts when it is abbreviated. */
function without(pattern: RegExp, longOptions: string[] = []): Reads {
  return args =>
    args.every(arg => {
      const name = /^--([^=]+)/.exec(arg)?.[1];
      return !pattern.test(arg) && !(name && longOptions.some(option => option.startsWith(name)));
    });
}
