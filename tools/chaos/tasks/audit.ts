// Judges a run by the repository itself, and by what the checks and the agents have noted.
import {setTimeout as sleep} from 'node:timers/promises';
import {processesIn, textOf} from '../../machine.js';
import {CLI} from '../../programs.js';
import type {Project} from './project.js';
import type {Done} from './task.js';

export async function audit(project: Project, done: Done[]): Promise<string[]> {
  const findings: string[] = [];
  const expect = (what: string, found: unknown, wanted: unknown): void => {
    if (String(found) !== String(wanted)) findings.push(`${what}: ${found}, and not ${wanted}`);
  };
  const commits = project
    .sh('git log --format=%x00%H%n%T%n%s --name-only')
    .split('\0')
    .map(entry => entry.split('\n').filter(Boolean))
    .map(([commit, tree = '', subject = '', ...paths]) => ({commit, tree, subject, paths}));

  for (const {number, outcome, extraTurns, isInShared} of done) {
    const file = `task-${number}`;
    const own = commits.filter(({subject}) => subject === `Task ${number}`);
    expect(`${file}, its ending`, outcome?.ok || outcome?.error.message, true);
    expect(
      `${file}, its commits`,
      own.map(({commit}) => commit),
      outcome?.landed?.commit,
    );
    for (const {tree, paths} of own) {
      expect(`${file}, its tree has passed`, textOf(project.root, file, 'passed').includes(tree), true);
      expect(`${file}, its files`, paths, isInShared ? ['shared', file] : file);
    }
    expect(`${file}, its work`, textOf(project.options.cwd, file), 'good\n');
    expect(`${file}, its turns done twice`, Math.max(0, extraTurns), 0);
  }

  const ofUser = commits.filter(({subject}) => subject.startsWith('User'));
  expect("the user's commits", ofUser.length, project.commitsOfUser);
  for (const {subject, paths} of ofUser) expect(`the files of "${subject}"`, paths, 'user');
  const sharers = done.flatMap(({number, isInShared}) => (isInShared ? `task-${number}` : []));
  expect('the shared file', project.sh('cat shared').split('\n').sort(), ['first', ...sharers].sort());
  expect('uncommitted work', project.sh('git status --short; cat own'), ' M own\nuncommitted');
  expect('unlanded work', project.sh(`'${process.execPath}' '${CLI}' list --unlanded --json`), '[]');
  expect('locks and copies', project.sh('find .git -name "*.lock"; git worktree list | tail -n +2'), '');
  // A command does not wait for its guardian to exit.
  for (let tries = 0; tries < 50 && processesIn(project.root).length > 0; tries++) await sleep(100);
  expect(
    'processes',
    processesIn(project.root).map(({command}) => command),
    '',
  );
  return findings;
}
