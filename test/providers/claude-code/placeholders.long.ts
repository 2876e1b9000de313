/** @module-tag linux */
import {execFileSync} from 'node:child_process';
import {mkdir} from 'node:fs/promises';
import {join} from 'node:path';
import {describe, expect, test} from 'vitest';
import {hasSandbox, setUpClaude} from './real-claude.js';

const ADD_ALL = 'RUN echo new > new && git add -A && git diff --cached --name-only';

async function setUpRepository(env: Record<string, string> = {}) {
  const claude = await setUpClaude({env, isRecorded: true});
  const git = (...args: string[]): string =>
    execFileSync('git', args, {cwd: claude.cwd, env: claude.model.env, encoding: 'utf8'});
  await claude.putAll({'.gitconfig': '[user]\nname = Me\nemail = me@example.com\n', 'project/first': 'first'});
  git('init', '-q');
  git('add', 'first');
  git('commit', '-qm', 'First');
  const linesOf = async (prompt: string, request: object = {}): Promise<string[]> => {
    const outcome = await claude.run(prompt, {permissions: 'workspace-write', ...request});
    expect(outcome).toMatchObject({ok: true, denials: []});
    return outcome.text.trim().split('\n');
  };
  return {...claude, git, linesOf};
}

describe.skipIf(!hasSandbox)("in Claude Code's sandbox", () => {
  test("git add -A leaves out the placeholders, and takes the user's files that have such names", async () => {
    const {putAll, linesOf} = await setUpRepository();
    const files = ['.claude/settings.json', '.gitmodules', '.mcp.json', 'docs/.profile'];
    await putAll(Object.fromEntries(files.map(name => [`project/${name}`, name.endsWith('json') ? {} : '# mine\n'])));
    expect(await linesOf(ADD_ALL)).toEqual([...files, 'new']);
  });

  const inVariables = {GIT_CONFIG_COUNT: '1', GIT_CONFIG_KEY_0: 'core.excludesFile', GIT_CONFIG_VALUE_0: '~/mine'};
  test.each([
    ['the default place', {}, {'.config/git/ignore': '*.log'}],
    ['the file that .gitconfig names', {}, {'.gitconfig': '[core]\nexcludesFile = ~/mine\n', mine: '*.log'}],
    ['the file that GIT_CONFIG_COUNT names', inVariables, {mine: '*.log'}],
  ])("the user's excludes in %s hold", async (_, env, files) => {
    const {putAll, linesOf} = await setUpRepository(env);
    await putAll({...files, 'project/debug.log': 'noise'});
    expect(await linesOf(ADD_ALL)).toEqual(['new']);
  });

  test("the user's other git variables and CLAUDE_ENV_FILE hold", async () => {
    const env = {GIT_CONFIG_COUNT: '1', GIT_CONFIG_KEY_0: 'user.name', GIT_CONFIG_VALUE_0: 'Other'};
    const {put, linesOf} = await setUpRepository({...env, CLAUDE_ENV_FILE: '../mine.sh'});
    await put('mine.sh', 'export MINE=set');
    expect(await linesOf(`${ADD_ALL} && git config user.name && printenv MINE`)).toEqual(['new', 'Other', 'set']);
  });

  test('git stash -u works', async () => {
    const {linesOf, git} = await setUpRepository();
    expect((await linesOf('RUN echo new > new && git stash -uq && ls')).at(-1)).toBe('first');
    expect(git('ls-tree', '-r', '--name-only', 'stash^3')).toBe('new\n');
  });

  test('git add -A works in a subfolder with a space in its name', async () => {
    const {cwd, put, linesOf} = await setUpRepository();
    const folder = join(cwd, 'my app');
    await mkdir(folder);
    await put('project/.profile', '# mine\n');
    expect(await linesOf(ADD_ALL, {cwd: folder, addDirs: [join(cwd, '.git')]})).toEqual(['.profile', 'my app/new']);
  });

  test('git add -A works in a copy', async () => {
    const {linesOf} = await setUpRepository();
    expect(await linesOf(ADD_ALL, {worktree: true})).toEqual(['new']);
  });

  test('git add -A works in a repository that the same command makes', async () => {
    const {run} = await setUpClaude();
    const prompt = 'RUN git init -q && echo new > new && git add -A && git ls-files';
    expect((await run(prompt, {permissions: 'workspace-write'})).text).toBe('new');
  });
});
