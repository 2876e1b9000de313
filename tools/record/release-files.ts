// Stores what a release keeps of calls' files as fixtures/releases/<name>/files.tar.gz: a state directory, and the
// repositories that it speaks of. `release.ts` runs it in its namespace.
import {execFileSync, spawn} from 'node:child_process';
import {once} from 'node:events';
import {existsSync, mkdirSync, readFileSync} from 'node:fs';
import {join} from 'node:path';
import {setTimeout as sleep} from 'node:timers/promises';

/** The tests put their own folder in its place. */
const HOME = '/home/recorded';

export async function recordFiles(release: string, out: string): Promise<void> {
  const person = {
    GIT_AUTHOR_NAME: 'T',
    GIT_AUTHOR_EMAIL: 't@example.invalid',
    GIT_COMMITTER_NAME: 'T',
    GIT_COMMITTER_EMAIL: 't@example.invalid',
  };
  const env = {PATH: process.env.PATH, HOME, SUBAGENT_BRIDGE_STATE_DIR: join(HOME, 'state'), ...person};
  const cli = `${release}/dist/bin/cli.js`;
  const agent = `--bin node --arg ${release}/fixtures/changes/shell.mjs`;
  const functions = `
    bridge() { node ${cli} "$@" </dev/null; }
    run() { id=$1; shift; bridge run codex "$@" ${agent} --permissions full --id $id; }
    next() { id=$1; shift; bridge continue "$@" ${agent} --id $id; }
    repository() { git init -q --template= ~/$1; cd ~/$1; seq 9 > a; echo b > b; echo out > .gitignore; git add .; git commit -qm Files; }`;
  mkdirSync(HOME);
  execFileSync(
    'sh',
    [
      '-ec',
      `${functions}
    repository place; run place 'sed -i s/1/one/ a; rm b; mkdir new; printf "\\\\0" > new/c'
    repository undone; run undone 'sed -i s/1/one/ a'; sed -i s/9/mine/ a; bridge undo undone
    repository checked; run checked 'echo agent > c' --check 'echo check >> c; echo check > d'
    repository waiting; run waiting-1 'sed -i s/1/one/ a; mkdir out; echo report > out/report' --worktree; next waiting-2 waiting-1 'rm b'
    repository applied; run applied 'sed -i s/1/one/ a' --worktree; bridge apply applied
    repository discarded; run discarded 'sed -i s/1/one/ a' --worktree; bridge discard discarded
    repository lost; echo mine > untracked`,
    ],
    {env, stdio: ['ignore', 'ignore', 'inherit']},
  );

  // In a pid namespace of its own, so that the host and its guardian die together.
  const lost = spawn(
    'unshare',
    [
      '--pid',
      '--kill-child',
      '--mount-proc',
      'sh',
      '-c',
      `${functions}; cd ~/lost; run lost 'rm untracked; echo agent >> b; sleep 600'`,
    ],
    {env, stdio: 'ignore'},
  );
  while (existsSync(join(HOME, 'lost/untracked')) || !readFileSync(join(HOME, 'lost/b'), 'utf8').includes('agent'))
    await sleep(50);
  await sleep(500);
  lost.kill('SIGKILL');
  await once(lost, 'exit');
  execFileSync('tar', ['-czf', join(out, 'files.tar.gz'), '--exclude=hosts', '-C', HOME, '.']);
}
