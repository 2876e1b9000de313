import {existsSync, mkdirSync, readdirSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {expect, test} from 'vitest';
import {replay} from '../../src/replay/replay.js';
import {subjectOf} from '../../src/request/subject.js';
import {asData} from '../../src/wire/data.js';
import {CLI} from '../rig/command.js';
import {LINES} from '../workspace/repository.js';
import {APPROVES, finding, finds, project} from './rig.js';

const NINE = '1\n2\n3\n4\n5\n6\n7\n8\n9\n';
const edit = (line, text) => `perl -pi -e 's/^${line}$/${text}/' a.txt`;
const IS_ALONE = 'git worktree list | wc -l; git branch --format="%(refname:short)"';

test("the work lands as one commit of the user's, the files follow, and uncommitted work stays", async () => {
  const {play, run, sh, read, bridge, home, cwd} = project();
  sh(`echo staged > staged; git add staged; echo mine >> b.txt; echo loose > loose
      for hook in pre-commit commit-msg post-commit post-checkout post-merge reference-transaction post-index-change; do
        printf '#!/bin/sh\\ntouch ${home}/hooked\\n' > .git/hooks/$hook; chmod +x .git/hooks/$hook; done`);
  play({
    codex: `test ! -e loose; ${edit(1, 'one')}; mkdir -p d; echo '#!/bin/sh' > 'd/é x'; chmod +x d/*; ln -s a.txt link`,
  });
  const outcome = await run({land: true, check: 'test -e link', review: ['first']});
  expect(existsSync(join(home, 'hooked'))).toBe(false);
  sh('rm .git/hooks/*');
  const commit = sh('git rev-parse main');
  expect(outcome).toMatchObject({
    ok: true,
    landed: {branch: 'main', commit},
    check: {ok: true},
    review: {ok: true},
    warnings: [],
  });
  expect(outcome.changes).toEqual({files: ['a.txt', 'd/é x', 'link'].map(path => expect.objectContaining({path}))});
  expect(sh('git log -1 --format="%an %ce%n%B"')).toBe(
    `T t@example.invalid\nFix the parser\n\nSubagent-Bridge-Call: ${outcome.id}`,
  );
  expect(sh('git status --short; git ls-tree -r main --format="%(objectmode)"')).toBe(
    ' M b.txt\nA  staged\n?? loose\n100644\n100644\n100755\n120000',
  );
  expect(read('a.txt')).toMatch(/^one\n2/);
  expect(sh(IS_ALONE).split(/\s+/).filter(Boolean)).toEqual(['1', 'main']);
  expect(await bridge.list({unlanded: true})).toEqual([]);
  expect(existsSync(join(cwd, '.git/subagent-bridge.lock'))).toBe(false);
  await expect(bridge.undo(outcome.id)).rejects.toThrow(`git revert ${commit}`);
});

test('a tip that moves costs no round and no review, and the check runs on the very tree that lands', async () => {
  const {play, run, sh, asUser, subjects, turns, lines, home} = project();
  const second = asUser('echo 2 > two; git add two; git commit -qm Third', 'third');
  play({codex: `${edit(1, 'one')}; ${asUser(`${edit(9, 'nine')}; git mv a.txt c.txt; git commit -qam Second`)}`});
  const check = `git write-tree >> ${home}/trees; if test -e c.txt; then ${second}; fi`;
  const outcome = await run({land: true, check, review: ['first'], rounds: 1});
  expect(outcome).toMatchObject({ok: true, rounds: [{}], changes: {files: [{path: 'c.txt', added: 1, removed: 1}]}});
  expect(subjects()).toEqual(['Fix the parser', 'Third', 'Second', 'First']);
  expect(lines('trees', home)).toEqual([expect.any(String), expect.any(String), sh('git rev-parse main^{tree}')]);
  expect(sh('cat c.txt')).toMatch(/^one\n.*\nnine$/s);
  expect(turns('first')).toHaveLength(1);
});

/** Lands while a git of the user's writes the old index back, and then runs `more`. */
async function landBesideCommit(more = ':') {
  const {play, task, node, sh, home, cwd} = project(
    'echo a > a; echo b > b; echo c > c; commit First; echo own > c; git add c',
  );
  play({codex: ['echo new > a; rm b; touch added']});
  const [bin, index] = [join(home, 'bin'), join(cwd, '.git/index')];
  mkdirSync(bin);
  const git = sh('command -v git');
  const racing = `cp ${index} ${home}/old; ${git} "$@"; cp ${home}/old ${index}; ${more}`;
  const script = `#!/bin/sh\ncase "$PWD $*" in *${cwd}*"read-tree -m"*) ${racing} ;; *) exec ${git} "$@" ;; esac`;
  writeFileSync(join(bin, 'git'), script, {mode: 0o755});
  const {stdout} = await node([CLI, ...task('--land', '--json')], {env: {PATH: `${bin}:${process.env.PATH}`}});
  expect(sh(`ls ${home}/old; git ls-tree --name-only main`)).toBe(`${home}/old\na\nadded\nc`);
  return {outcome: JSON.parse(stdout), sh};
}

test("a commit of the user's that writes the old index back does not take the work out again", async () => {
  const {outcome, sh} = await landBesideCommit();
  expect([outcome.warnings, sh('git status --short')]).toEqual([[], 'M  c']);
});

test('a landing warns if such a commit keeps the index locked', async () => {
  const {outcome} = await landBesideCommit('touch .git/index.lock');
  expect(outcome).toMatchObject({ok: true, warnings: [expect.stringMatching(/not confirmed.*locked.*diff --cached/)]});
});

test('a conflict goes to the agent, and what it resolves is checked and reviewed again', async () => {
  const {play, run, sh, asUser, subjects, turns, bridge} = project();
  const first = `${edit(1, 'ours')}; ${asUser(`${edit(1, 'theirs')}; git commit -qam Second`)}`;
  play({
    codex: [first, `grep -q '^<<<<<<< main' a.txt; git status | grep -qiv rebas; ${LINES} | sed 's/^1/both/' > a.txt`],
  });
  const outcome = await run({land: true, check: 'true', review: ['first'], rounds: 1});
  expect(outcome).toMatchObject({
    ok: true,
    rounds: [{check: {ok: true}}, {files: [{path: 'a.txt'}], check: {ok: true}}],
    warnings: [],
  });
  expect([subjects(), sh('head -2 a.txt')]).toEqual([['Fix the parser', 'Second', 'First'], 'both\n2']);
  expect(turns('codex')[1]).toMatchObject({isResumed: true, prompt: expect.stringContaining('\na.txt\n')});
  expect(turns('first')[1].prompt).toContain('-theirs\n+both');
  expect(await bridge.diff(outcome.id, {round: 1})).toContain('-1\n+ours');
  expect((await replay(await bridge.recording(outcome.id))).differences).toEqual([]);
});

test('a conflict that two repairs leave moves nothing, and a person can resolve it in the copy', async () => {
  const {play, run, sh, asUser, subjects, turns, bridge, land} = project();
  play({
    codex: [
      `${edit(1, 'ours')}; ${asUser(`${edit(1, 'theirs')}; git commit -qam Second`)}`,
      'git commit -qam Half || true',
    ],
  });
  const {id, error, changes, landed} = await run({land: true});
  expect([error, landed]).toMatchObject([{code: 'LAND_FAILED', reason: 'conflict'}, undefined]);
  expect([subjects(), turns('codex').length, sh('git status --short')]).toEqual([['Second', 'First'], 3, '']);
  await expect(bridge.apply(id)).rejects.toThrow('a.txt still has conflict markers');
  sh(`${LINES} | sed 's/^1/by hand/' > a.txt`, changes.worktree);
  expect(await land(id)).toMatchObject({ok: true});
  expect([sh('head -1 a.txt'), turns('codex').length]).toEqual(['by hand', 3]);
});

test('what a person edits, adds and deletes in the copy lands with the work', async () => {
  const {run, sh, retry} = project(`echo a > a.txt; echo b > b.txt; echo out > .gitignore; commit First`);
  const {id, changes} = await run({land: true, rounds: 1, check: 'test -e helper'});
  sh('echo edited > a.txt; rm b.txt; touch helper out', changes.worktree);
  expect(await retry(id)).toMatchObject({ok: true});
  expect(sh('git show --format= --name-status')).toBe('M\ta.txt\nD\tb.txt\nA\thelper\nA\tnew.txt');
});

test('a conflict with no markers whose repair has failed is told again by land', async () => {
  const {play, run, sh, asUser, land} = project();
  play({
    codex: [`echo more >> b.txt; touch x; ${asUser('git rm -q b.txt; git commit -qm Second')}`, 'exit 75', 'rm b.txt'],
  });
  expect(await land((await run({land: true})).id)).toMatchObject({ok: true});
  expect(sh('git ls-files')).toBe('a.txt\nx');
});

test('markers that no merge has made are text, and those of a merge that the agent has begun never land', async () => {
  const {play, run, sh, subjects} = project();
  sh(`git checkout -qb side; ${edit(1, 'side')}; commit Side; git checkout -q main; ${edit(1, 'main')}; commit Second`);
  play({codex: [`printf '<<<<<<< ours\\n>>>>>>> theirs\\n' > manual`, 'git merge side || git commit -qam Half', ':']});
  expect([(await run({land: true})).ok, (await run({land: true})).error.reason]).toEqual([true, 'conflict']);
  expect(subjects()).toEqual(['Fix the parser', 'Second', 'First']);
});

test('a landing that the user has amended is not landed again', async () => {
  const {play, run, sh, land, subjects} = project();
  play({codex: 'touch wanted junk'});
  const {id} = await run({land: true});
  sh('git rm -q junk; git commit -q --amend --no-edit');
  expect([(await land(id)).landed.commit, subjects().length]).toEqual([sh('git rev-parse HEAD'), 2]);
});

test('work on a tracked file that prepare has rewritten lands', async () => {
  const {play, run, sh} = project();
  play({codex: 'echo added >> b.txt'});
  expect(await run({land: true, prepare: 'grep -q normal b.txt || echo normal > b.txt'})).toMatchObject({ok: true});
  expect(sh('git show main:b.txt')).toBe('normal\nadded');
});

test('a conflict with no markers is told to the agent too', async () => {
  const {play, run, sh, asUser, turns} = project();
  play({codex: [`echo more >> b.txt; touch x; ${asUser('git rm -q b.txt; git commit -qm Second')}`, 'rm b.txt']});
  expect(await run({land: true})).toMatchObject({ok: true});
  expect(turns('codex')[1].prompt).toMatch(/could not be merged.*\nb.txt\n/s);
  expect(sh('git ls-files')).toBe('a.txt\nx');
});

test('work that passes by itself and fails on the tip is repaired there, or does not land', async () => {
  const {play, run, asUser, subjects, turns, retry} = project();
  play({codex: [`touch x; ${asUser('touch y; git add y; git commit -qm Second')}`, 'touch 1', 'touch 2', 'touch z']});
  const {id, error} = await run({land: true, rounds: 1, check: 'test ! -e y || test -e z'});
  expect([error.code, subjects().length, turns('codex').length]).toEqual(['CHECK_FAILED', 2, 3]);
  expect(await retry(id)).toMatchObject({ok: true, rounds: [{files: [{path: 'z'}]}]});
  expect(subjects()).toHaveLength(3);
});

test.each([
  ['an edit', `${edit(9, 'mine')}`, 'a.txt'],
  ['a staged edit that the file no longer has', `${edit(9, 'mine')}; git add a.txt; ${LINES} > a.txt`, 'a.txt'],
  ['an untracked file', 'mkdir d; echo mine > d/new', 'd/new'],
  ['an ignored file', 'mkdir d; echo mine > d/new', 'd/new', 'echo d >> .git/info/exclude'],
  ['a file in the place of a folder', 'echo mine > d', 'd/new'],
  ['a merge', 'git rev-parse HEAD > .git/MERGE_HEAD', 'A merge'],
  ['a rebase of the branch', 'mkdir .git/rebase-merge; echo refs/heads/main > .git/rebase-merge/head-name', 'A rebase'],
])('%s of the user is in the way, so nothing moves', async (_, own, named, more = 'true') => {
  const {play, run, sh, tree, subjects, land, bridge} = project();
  play({codex: `${edit(1, 'one')}; mkdir d; echo work > d/new; touch other`});
  const {id} = await run({worktree: true});
  sh(own);
  const before = [tree(), sh('git ls-files --stage')];
  const outcome = await land(id, more === 'true' ? {} : {check: `cd ${sh('pwd')}; ${more}`});
  expect(outcome.error).toMatchObject({code: 'LAND_FAILED', reason: 'dirty', message: expect.stringContaining(named)});
  expect([subjects(), tree(), sh('git ls-files --stage; find .git -name "*.lock"')]).toEqual([['First'], ...before]);
  expect((await bridge.list({unlanded: true})).map(each => each.id)).toEqual([outcome.id]);
});

test.each([
  ['no change', 'true'],
  ['only ignored files', 'echo log > out.log'],
  ['what the branch has got meanwhile', 'echo same > x', 'echo same > x; git add x; git commit -qm Second'],
])('%s is nothing to land', async (_, work, own = 'true') => {
  const {play, run, asUser, subjects} = project(`echo '*.log' > .gitignore; commit`);
  play({codex: `${work}; ${asUser(own)}`});
  expect((await run({land: true})).error).toMatchObject({code: 'LAND_FAILED', reason: 'empty'});
  expect(subjects()).not.toContain('Fix the parser');
});

test('landing twice is landing once, also at the same time, and on the branch that the work began on', async () => {
  const {run, sh, subjects, land, turns} = project();
  const {id} = await run({worktree: true, review: ['first']});
  sh('git checkout -qb other');
  const outcomes = [...(await Promise.all([land(id), land(id)])), await land(id)];
  const landed = {branch: 'main', commit: sh('git rev-parse main')};
  expect(outcomes).toMatchObject([0, 1, 2].map(() => ({ok: true, landed, text: 'Done', warnings: []})));
  expect([subjects(), subjects('other'), sh('ls')]).toEqual([['Fix the parser', 'First'], ['First'], 'a.txt\nb.txt']);
  expect(sh('git log -1 --format=%B main')).toContain(`Subagent-Bridge-Call: ${id}\n`);
  expect([turns('codex').length, turns('first').length]).toEqual([1, 1]);
  expect((await land(id, {onto: 'other'})).landed.branch).toBe('other');
  expect(sh('cat new.txt')).toBe('work');
});

test('work that never passed goes through its check and its review again', async () => {
  const {play, run, land, subjects, turns, bridge} = project();
  play({first: finds(finding('Wrong'))});
  const {id} = await run({worktree: true, review: ['first'], rounds: 1});
  await expect(bridge.land(id, {review: false})).rejects.toThrow('drops no check and no review');
  expect((await land(id)).error).toMatchObject({code: 'REVIEW_FAILED', reason: 'stuck'});
  expect(subjects()).toEqual(['First']);
  play({codex: 'echo better > new.txt', first: APPROVES});
  expect(await land(id)).toMatchObject({ok: true, review: {ok: true}});
  expect(turns('first').at(-1).prompt).toMatch(/Wrong.*\+better/s);
});

test("the user's uncommitted work that a copy began with never lands", async () => {
  const {play, run, sh, land, subjects} = project();
  sh(`${edit(9, 'mine')}; echo secret > draft`);
  play({codex: [edit(1, 'one'), 'echo more >> draft']});
  const [apart, onTop] = [await run({worktree: true}), await run({worktree: true})];
  sh('git branch side');
  expect(await land(apart.id, {onto: 'side'})).toMatchObject({ok: true, warnings: []});
  expect(sh('git ls-tree --name-only side; git show side:a.txt')).toBe(
    `a.txt\nb.txt\n${NINE.replace('1', 'one').trim()}`,
  );
  expect((await land(onTop.id)).error).toMatchObject({reason: 'dirty', message: expect.stringContaining('draft')});
  expect(subjects()).toEqual(['First']);
  sh('commit Second');
  expect(await land(onTop.id)).toMatchObject({ok: true});
  expect(sh('git show main:draft')).toBe('secret\nmore');
});

test('work that was applied or discarded can still land, and a follow-up starts after it', async () => {
  const {play, run, sh, land, bridge, subjects} = project();
  play({codex: [edit(1, 'one'), 'touch x', 'cp x y']});
  const [applied, discarded] = [await run({worktree: true}), await run({worktree: true})];
  await Promise.all([bridge.apply(applied.id), bridge.discard(discarded.id)]);
  for (const {id} of [applied, discarded]) expect(await land(id)).toMatchObject({ok: true});
  const further = await (await bridge.continue(discarded.id, {prompt: 'Copy it'})).outcome;
  expect([further.landed, subjects().length]).toEqual([undefined, 3]);
  await land(further.id);
  expect([subjects()[0], sh('git show --format= --name-only; git status --short')]).toEqual(['Copy it', 'y']);
});

test("a formatter's tree is checked again and lands, and is what the reviewer sees", async () => {
  const {run, sh, turns} = project();
  const outcome = await run({land: true, review: ['first'], check: 'perl -pi -e "tr/a-z/A-Z/" new.txt b.txt'});
  expect(outcome).toMatchObject({ok: true, warnings: []});
  expect(sh('git show main:new.txt main:b.txt; git status --short')).toBe('WORK\nB');
  expect(turns('first').map(({prompt}) => prompt.includes('+WORK'))).toEqual([true]);
});

test('a check that rewrites the files each time lands nothing', async () => {
  const {run, subjects} = project();
  expect((await run({land: true, check: 'echo again >> b.txt'})).error).toMatchObject({reason: 'rewritten'});
  expect(subjects()).toEqual(['First']);
});

test("what the agent did to ignored files does not help the landing's check, and its outputs are kept", async () => {
  const {play, run, sh, read, turns} = project(
    `printf 'node_modules\\nout/\\n' > .gitignore; mkdir -p node_modules/dep; echo broken > node_modules/dep/index.js; commit`,
  );
  play({
    codex: ['echo fixed > node_modules/dep/index.js; mkdir out; echo fixed > out/report; touch x', 'echo fixed > x'],
  });
  const outcome = await run({
    land: true,
    check: 'test -e node_modules/dep/index.js && grep -rq fixed x out node_modules',
  });
  expect(turns('codex')[1].prompt).toContain('files that git ignores');
  expect(outcome).toMatchObject({
    ok: true,
    changes: {ignored: ['out/report']},
    warnings: [expect.stringContaining('out/report')],
  });
  expect(read('out/report', /kept in (\S+)\./.exec(outcome.warnings[0])[1])).toBe('fixed\n');
  expect(sh('cat node_modules/dep/index.js; git show main:x')).toBe('broken\nfixed');
});

test('the prepare command runs again on the tree that is to land', async () => {
  const {play, run} = project(`echo built > .gitignore; echo old > source; commit`);
  play({codex: 'echo new > source; cp source built'});
  expect(await run({land: true, prepare: 'test ! -e built; cp source built', check: 'grep new built'})).toMatchObject({
    ok: true,
  });
});

test("line ends, filters and signing are the user's", async () => {
  const {play, run, sh, read, home} = project(
    `git config core.autocrlf true; git config filter.up.clean 'tr a-z A-Z'; git config filter.up.smudge 'tr A-Z a-z'
     echo '*.up filter=up' > .gitattributes; printf 'a\\r\\nb\\r\\n' > a.txt; commit`,
  );
  sh(`printf '#!/bin/sh\\ncat >/dev/null; printf "\\\\n[GNUPG:] SIG_CREATED \\\\n" >&2; echo SIGNED\\n' > ${home}/gpg; chmod +x ${home}/gpg
      git config gpg.program ${home}/gpg; git config commit.gpgSign true`);
  play({codex: `printf 'c\\r\\n' >> a.txt; echo quiet > x.up; echo unix > y`});
  expect(await run({land: true, check: 'true', review: ['first']})).toMatchObject({ok: true, warnings: []});
  expect(sh('git show main:a.txt main:x.up; git cat-file commit main | grep gpgsig; git status --short')).toBe(
    'a\nb\nc\nQUIET\ngpgsig SIGNED',
  );
  expect(read('a.txt')).toBe('a\r\nb\r\nc\r\n');
});

test('a branch that another worktree has checked out is followed there, and a sparse checkout stays sparse', async () => {
  const {play, run, sh, home} = project('mkdir in out; touch in/a out/b; commit; git sparse-checkout set in');
  sh(`git worktree add -q ${home}/side -b side`);
  play({codex: 'mkdir -p out; echo new | tee in/a > out/c'});
  expect(await run({land: true, onto: 'side', check: 'test -e out/c'})).toMatchObject({
    ok: true,
    landed: {branch: 'side'},
  });
  expect(sh('git status --short; cat in/a; ls; git ls-files', join(home, 'side'))).toBe('new\nin\nin/a\nout/b\nout/c');
});

test('a copy that has lost its link to the repository is left alone', async () => {
  const {play, run, subjects} = project();
  play({codex: 'touch x; rm .git; git init -q'});
  const outcome = await run({land: true, permissions: 'full'});
  expect([outcome.error.code, subjects()]).toEqual(['LAND_FAILED', ['First']]);
  expect(readdirSync(outcome.changes.worktree)).toContain('x');
});

test.each([
  ['true', {permissions: 'read-only'}, 'A read-only call has nothing to land'],
  ['git checkout -q --detach', {}, 'No branch with a commit is checked out'],
  ['git checkout -q --orphan new', {}, 'No branch with a commit is checked out'],
  ['git tag gone', {onto: 'gone'}, 'There is no branch gone'],
  ['true', {onto: 'main~0'}, 'There is no branch main~0'],
  ['rm -rf .git', {}, 'not in a git repository'],
])('after "%s", %j is refused before any turn', (script, options, message) => {
  const {sh, start} = project();
  sh(script);
  expect(() => start({land: true, ...options})).toThrow(message);
});

test('no identity is refused, and so is a call that had no copy', async () => {
  const {sh, run, bridge, task, node} = project();
  await expect(bridge.land((await run()).id)).rejects.toThrow('had no worktree');
  sh('git config --remove-section user; git config user.useConfigOnly true');
  expect(await node([CLI, ...task('--land')])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('no identity'),
  });
});

test.each([
  ['Fix the parser.\n\nIt drops CRLF.', 'Fix the parser'],
  ['\n# Übersetze die Hilfe\r\nMehr', 'Übersetze die Hilfe'],
  ['---\ntitle: x\n---\n- [ ] Add \u001b[31mcolour', 'Add [31mcolour'],
  [`${asData('a diff')}\nApply this:`, 'Apply this'],
  [
    'Make the parser accept CRLF line ends. Then run the tests and tell me what you have found.',
    'Make the parser accept CRLF line ends',
  ],
  ['word '.repeat(40), `${'word '.repeat(14).trim()}...`],
  ['字'.repeat(100), `${'字'.repeat(69)}...`],
])('the prompt %j gives the subject %j', (prompt, subject) => {
  expect(subjectOf(prompt)).toBe(subject);
});
