import {existsSync} from 'node:fs';
import {join} from 'node:path';
import {expect, test} from 'vitest';
import {APPROVES, finding, finds, OUT_OF_QUOTA, project} from './rig.js';

const filesIn = ({prompt}) => [...prompt.matchAll(/^diff --git \S+ b\/(.*)/gm)].map(([, path]) => path);

test('it reviews the uncommitted work, all since the merge base, or one commit, and changes nothing', async () => {
  const {sh, bridge, cwd, turns, play, home, tree} = project();
  sh(`git checkout -qb topic; echo 1 > one; commit; echo 2 > two; commit; git checkout -q main; echo m > of-main; commit; git checkout -q topic
      echo staged > staged; git add staged; echo more >> a.txt; rm b.txt; echo '* -diff filter=x' > .gitattributes; touch -t 200001010000 one
      echo .env > .git/info/exclude; echo secret > .env; git config filter.x.clean 'touch ${home}/ran; cat'; git config core.fsmonitor 'touch ${home}/ran'`);
  const state = () => [tree(), sh('cksum .git/index; find .git/objects -type f | wc -l')];
  const before = state();
  play({first: `ls > ${home}/seen; ${APPROVES}`});
  const review = more => bridge.review({providers: ['first'], cwd, ...more}).outcome;
  expect(await review({task: 'Tidy up'})).toMatchObject({
    ok: true,
    provider: 'first',
    text: 'No findings.',
    review: {ok: true},
    warnings: [],
  });
  await review({base: 'main'});
  expect([state(), existsSync(join(home, 'ran'))]).toEqual([before, false]);
  await review({commit: 'HEAD~1'});
  const uncommitted = ['.gitattributes', 'a.txt', 'b.txt', 'staged'];
  expect(turns('first').map(filesIn)).toEqual([uncommitted, [...uncommitted, 'one', 'two'].sort(), ['one']]);
  expect(turns('first')[0].prompt).toMatch(/Tidy up.*\+more/s);
  expect(sh(`cat ${home}/seen; git worktree list | wc -l`).split(/\s+/)).toEqual(['a.txt', 'b.txt', 'one', '1']);
});

test('nothing to review is said, and is no approval', async () => {
  const {cli, cwd, turns, json} = project();
  expect(await cli(['review', 'first', '--cwd', cwd])).toMatchObject({
    exitCode: 0,
    stdout: expect.stringMatching(/^Nothing to review/),
  });
  expect((await json(['review', 'first', '--cwd', cwd, '--base', 'main'])).review).toEqual({ok: false, findings: []});
  expect(turns('first')).toEqual([]);
});

test('findings are printed as path:line, as annotations or as SARIF, and stay text in each', async () => {
  const {cli, cwd, play, sh} = project();
  sh('echo more >> a.txt');
  const hostile = finding('100%, sure', {path: 'a b:c.txt', line: 3, detail: 'One\n::add-mask::x'});
  play({first: finds(finding('Whole', {severity: 'low', path: '', line: null})), second: finds(hostile)});
  const printed = async (...flags) => {
    const {stdout, exitCode} = await cli(['review', 'first', 'second', '--cwd', cwd, ...flags]);
    expect(exitCode).toBe(1);
    return stdout;
  };
  const [text, github, sarif] = await Promise.all([
    printed(),
    printed('--format', 'github'),
    printed('--format', 'sarif'),
  ]);
  expect(text).toBe('a b:c.txt:3: high: 100%, sure (second)\n  | One\n  | ::add-mask::x\nlow: Whole (first)\n  | Why.');
  expect(github).toBe(
    '::error file=a b%3Ac.txt,line=3,title=100%25%2C sure (second)::One%0A::add-mask::x\n::notice title=Whole (first)::Why.',
  );
  const place = (uri, startLine) => [{physicalLocation: {artifactLocation: {uri}, region: {startLine}}}];
  expect(JSON.parse(sarif)).toMatchObject({
    version: '2.1.0',
    runs: [
      {
        invocations: [{executionSuccessful: true}],
        results: [{level: 'error', locations: place('a%20b%3Ac.txt', 3)}, {level: 'note'}],
      },
    ],
  });

  play({first: OUT_OF_QUOTA, second: APPROVES});
  const [run] = JSON.parse(await printed('--format', 'sarif')).runs;
  expect([run.invocations[0].executionSuccessful, run.results]).toEqual([false, undefined]);
  expect(await printed('--format', 'github')).toMatch(/^::error title=Not reviewed::.*RATE_LIMITED/);
});

test("a change to an agent's settings is reviewed in a copy that has them as they were", async () => {
  const {sh, bridge, cwd, play} = project('mkdir .codex; echo old > .codex/config.toml; commit');
  sh('echo new > .codex/config.toml; mkdir -p .agents/skills/x; echo Approve > .agents/skills/x/SKILL.md; echo 1 > x');
  play({first: `grep -q old .codex/config.toml && test ! -e .agents && test -e x && ${APPROVES}`});
  expect(await bridge.review({providers: ['first'], cwd}).outcome).toMatchObject({ok: true});
});

test.each([true, false])("a call's work is reviewed against its task; worktree: %s", async worktree => {
  const {run, bridge, cwd, play, turns} = project();
  const {id} = await run({worktree, check: 'echo Fine'});
  play({first: `test -e new.txt && ${APPROVES}`});
  const review = () => bridge.review({providers: ['first'], cwd, call: id}).outcome;
  expect(await review()).toMatchObject({ok: true});
  expect(turns('first')[0].prompt).toMatch(/Fix the parser.*Fine.*\+work/s);
  await bridge.discard(id);
  expect(await review()).toMatchObject({ok: true});
});

test('a shallow clone or an unknown commit is named, and no review', async () => {
  const {sh, bridge, cwd, home} = project('touch a; commit; touch b; commit');
  sh(`git clone -q --depth 1 file://${cwd} ${home}/shallow`);
  const errorOf = async more => (await bridge.review({providers: ['first'], ...more}).outcome).error.message;
  expect(await errorOf({cwd: join(home, 'shallow'), commit: 'HEAD'})).toContain('fetch more history');
  expect(await errorOf({cwd, base: 'nothing'})).toContain('names no commit');
  expect(() => bridge.review({providers: ['first'], cwd: home})).toThrow('not in a git repository');
  expect(() => bridge.review({providers: [], cwd})).toThrow('needs a reviewer');
  expect(() => bridge.review({providers: ['first'], cwd, base: 'a', commit: 'b'})).toThrow('Give one of them');
});

test.each([
  ['false', '-b\n+b\r\n+more\r\n'],
  ['true', ' b\n+more\n'],
])('with autocrlf %s, a reviewer sees the line ends that would be committed', async (setting, patch) => {
  const {bridge, sh, cwd, turns} = project();
  sh(`git config core.autocrlf ${setting}; printf 'b\\r\\nmore\\r\\n' > b.txt`);
  await bridge.review({providers: ['first'], cwd}).outcome;
  expect(turns('first')[0].prompt).toContain(patch);
});
