import {realpathSync, symlinkSync} from 'node:fs';
import {join} from 'node:path';
import {expect, test} from 'vitest';
import {onlyReads} from '../../../providers/claude-code/reading-commands.js';
import {homeWith} from './in-process.js';

async function thoseThatOnlyRead(commands: string[], from = '') {
  const {home} = homeWith({'project/sub/a': '', 'project/sub/HEAD': '', 'elsewhere/deep/a': '', 'elsewhere/b': ''});
  const project = realpathSync(join(home, 'project'));
  symlinkSync('../elsewhere/deep', join(project, 'link'));
  const verdicts = await Promise.all(commands.map(command => onlyReads(command, join(project, from), [project])));
  return commands.filter((_, index) => verdicts[index]);
}

test('knows everyday commands that only read', async () => {
  const commands = [
    ...[
      'git diff HEAD~1 -- sub/*.ts',
      'git --no-pager log --oneline main..HEAD',
      'git show HEAD^:sub/a',
      'git branch -a',
    ],
    ...[
      "git log -3 --format='%h %s'",
      "git tag -l 'v*'",
      'git stash list',
      'cd . && git status; ls -la sub 2>/dev/null',
    ],
    ...['grep -rn "/api/users" . | sort | uniq -c', 'find . -name "*.ts" | wc -l', "sed -n '1,5p' sub/a", 'cat sub/*'],
    ...['rg -n "a\\(" --glob "*.ts"', 'jq .name sub/a', 'grep -n "end$" sub/a'],
  ];
  expect(await thoseThatOnlyRead(commands)).toEqual(commands);
});

test('takes nothing for reading that writes, starts a program, reads elsewhere or is unclear', async () => {
  const commands = [
    ...[
      '',
      'touch a',
      './cat a',
      'A=1 git diff',
      'ls > a',
      'ls >&a',
      'ls &',
      'ls $(touch a)',
      'ls `a`',
      'ls <(a)',
      'ls "$A"',
    ],
    ...[
      '(ls)',
      'ls; rm a',
      'ls | sh',
      'ls "a',
      'cat <<E\n$(a)\nE',
      'cd sub && git diff',
      'git -c a=b diff',
      'git -C sub diff',
    ],
    ...[
      'git diff --output=a',
      'git diff --outp a',
      'git diff --out\\put=a',
      'git diff "--out"put=a',
      'git diff --{output,x}=a',
    ],
    ...[
      'git diff *',
      'git diff --ext-diff',
      'git grep -nOsh a',
      'git log --format=%G?',
      'git branch a',
      'git branch -D a',
    ],
    ...['git tag -l -d a', 'git stash', 'git reflog expire', 'git config a b', 'find . -delete', 'find . -execdir a ;'],
    ...[
      'sort -ro a',
      'sort --compress-prog=a',
      'uniq a b',
      'sed -n 1p -i a',
      'sed -n "1w a"',
      'rg --pre=a b',
      'date 0101',
      'jq -n env',
    ],
    ...[
      'cat ../elsewhere/b',
      'cat link/a',
      'cat link/*',
      'cat link/../b',
      'cat ~/a',
      'cat .*/a',
      'ls /',
      'grep --file=link/a',
      'grep -flink/a',
    ],
  ];
  expect(await thoseThatOnlyRead(commands)).toEqual([]);
});

test('does not let git run in a folder that it could take for a repository', async () => {
  expect(await thoseThatOnlyRead(['git diff', 'ls'], 'sub')).toEqual(['ls']);
});
