/** Programs that write nothing and start nothing, unless the pattern finds an argument that makes them. */
const READERS: Record<string, RegExp | undefined> = {
  ...Object.fromEntries(
    `basename cat cd cmp comm cut df diff dirname du echo egrep false fgrep grep head id jq ls md5sum nl od printf ps pwd
     readlink realpath seq sha256sum sleep stat tac tail test tr true type uname wc which whoami`
      .split(/\s+/)
      .map(name => [name, undefined]),
  ),
  date: /(?:^| )(?:-\w*s|--set|\d)/,
  file: /(?:^| )(?:-\w*C|--compile)/,
  find: /(?:^| )-(?:delete|exec|ok|fprint|fls)/,
  git: /^(?!(?:(?:-C \S+|--no-pager) )*(?:(?:status|log|diff|show|blame|grep|shortlog|describe|ls-files|ls-tree|rev-parse|rev-list|cat-file)(?: |$)|(?:branch|remote|tag)(?: (?:-[arvl]+|--list|--show-current))*$))| (?:--output|--open|-O)/,
  rg: /--pre|--hostname-bin/,
  sed: /^(?!-n [\d,$]+p(?: [^-\s]\S*)*$)/,
  sort: /(?:^| )(?:-\w*o|--o|--compress)/,
  tree: /(?:^| )-\w*o/,
  uniq: /(?:^| )[^-\s]/,
};
const HARMLESS_REDIRECTION = /\d?>&\d|(?:\d|&)?> ?\/dev\/null(?=$|[\s;|&])/g;
const QUOTED = /\\.|'[^']*'|"(?:[^"\\]|\\.)*"/gs;
const MAX_LENGTH = 4096;

/**
 * Whether a shell command plainly changes nothing. It decides only whether to warn, never what may run,
 * and whatever it does not understand is not plain.
 */
export function isPlainlyReadOnly(command: string): boolean {
  if (command.length > MAX_LENGTH || /`|\$\(/.test(command)) return false;
  const unquoted = command.replace(QUOTED, text => text.replace(/['"\\]/g, '').replace(/[\s;&|<>()]/g, '_'));
  const line = unquoted.replace(HARMLESS_REDIRECTION, '');
  if (/[>()]/.test(line)) return false;
  const steps = line.split(/[;&|\n]/).filter(step => step.trim());
  return steps.length > 0 && steps.every(onlyReads);
}

function onlyReads(step: string): boolean {
  const [program = '', ...args] = step.trim().split(/\s+/);
  return Object.hasOwn(READERS, program) && !READERS[program]?.test(args.join(' '));
}
