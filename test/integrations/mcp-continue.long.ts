import {execFileSync} from 'node:child_process';
import {readdirSync, readFileSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {expect, test} from 'vitest';
import {partsOf} from '../../src/wire/data.js';
import {commandLine} from '../rig/command.js';
import {fixture} from '../rig/stand-in.js';
import {connect, homeWith} from './mcp-client.js';

const WRITE = ['--permissions', 'workspace-write'];
const IN_COPY = {permissions: 'workspace-write', worktree: true};

function project() {
  const home = homeWith({agents: {codex: {bin: process.execPath, args: [fixture('mcp/shell')]}}});
  execFileSync('git', ['init', '-q', join(home, 'project')]);
  return home;
}

test.each([[[]], [['--detach']]])(
  'work, review and fix stay in one copy across a restart, and are applied whole, with %j',
  async more => {
    const flags = [...WRITE, '--check', 'test ! -e bad', ...more];
    const before = await connect(flags, project());
    const first = (await before.call('codex', {prompt: 'echo @one > a', ...IN_COPY})).data;
    const {id, sessionId, changes} = first;
    expect(first.next).toMatch(/subagent_diff.*subagent_review.*subagent_continue.*subagent_apply/);
    const review = (await before.call('codex', {prompt: 'cat a; echo "$PROMPT"', workOf: id})).data;
    expect(partsOf(review.text).filter(({text}) => text.includes('+@one'))).toMatchObject([{isData: true}]);
    expect(review.text).toMatch(/^@one\n/);
    before.server.kill();
    await before.server;

    const {call, cwd} = await connect(flags, before.home);
    const broken = (await call('continue', {id, prompt: 'cp a b; touch bad'})).data;
    expect(broken).toMatchObject({error: {code: 'CHECK_FAILED'}, sessionId, changes: {worktree: changes.worktree}});
    expect((await call('apply', {id})).text).toContain("has not passed the user's check");
    const fixed = (await call('continue', {id: broken.id, prompt: 'rm bad'})).data;
    expect((await call('continue', {id: review.id, prompt: 'ls'})).data.text).toBe('a\nb\n');
    expect((await call('codex', {prompt: 'ls', cwd: changes.worktree})).data.text).toBe('a\nb\n');
    if (more.length > 0) expect((await call('list', {})).data.calls).toHaveLength(6);

    expect(readdirSync(cwd).sort()).toEqual(['.git', 'inner']);
    for (const each of [id, fixed.id])
      expect((await call('diff', {id: each})).data.patch.match(/^\+\+\+ .*/gm)).toEqual(['+++ b/a', '+++ b/b']);
    expect((await call('apply', {id})).data).toEqual({ok: true, files: ['a', 'b'], conflicts: [], warnings: []});
    expect((await call('codex', {prompt: 'ls', workOf: id})).text).toContain('has no copy any more');
  },
);

test('a follow-up never has more than the present server gives, and `resume` never leaves a copy', async () => {
  const wide = await connect([...WRITE, '--network'], project());
  const {home, cwd} = wide;
  const {id, sessionId} = (await wide.call('codex', {prompt: 'touch a', ...IN_COPY})).data;
  for (const more of [{}, IN_COPY])
    expect(await wide.call('codex', {prompt: 'touch b', resume: sessionId, ...more})).toMatchObject({
      isError: true,
      text: expect.stringContaining(`subagent_continue with the id ${id}`),
    });
  expect((await wide.call('continue', {id, prompt: 'touch b', permissions: 'full'})).isError).toBe(true);
  expect((await wide.call('codex', {prompt: 'touch b', workOf: id, ...IN_COPY})).text).toContain('only reads');

  for (const [flags, reason] of [
    [['--network'], 'more rights'],
    [WRITE, 'more rights'],
    [[...WRITE, '--network', '--folder', 'inner'], 'no call'],
  ] as const)
    expect((await (await connect([...flags], home)).call('continue', {id, prompt: 'touch b'})).text).toContain(reason);

  const checking = await connect([...WRITE, '--network', '--check', 'test -e b'], home);
  expect((await checking.call('apply', {id})).text).toContain("has not passed the user's check");
  expect((await checking.call('continue', {id, prompt: ':'})).data).toMatchObject({error: {code: 'CHECK_FAILED'}});

  await commandLine({HOME: home})(['continue', id, 'touch b', '--permissions', 'full'], {cwd});
  for (const [tool, input] of [
    ['continue', {id, prompt: 'touch c'}],
    ['apply', {id}],
  ] as const)
    expect((await wide.call(tool, input)).text).toContain('was not started here');
  expect(readdirSync(cwd).sort()).toEqual(['.git', 'inner']);
});

test("the patch of a conversation in the user's folder has all its calls", async () => {
  const {call, cwd} = await connect(WRITE, project());
  const {id} = (await call('codex', {prompt: 'echo one > a', permissions: 'workspace-write'})).data;
  await call('continue', {id, prompt: 'echo two >> a'});
  const {patch} = (await call('diff', {id})).data;
  execFileSync('sh', ['-c', 'rm a; git apply'], {cwd, input: patch});
  expect(readFileSync(join(cwd, 'a'), 'utf8')).toBe('one\ntwo\n');
});

test('an answer of 6 MiB and hundreds of files leave the connection open, and the server says how to wait', async () => {
  const {call, client} = await connect(WRITE, project());
  expect(client.getInstructions()).toMatch(/Delegate when.*subagent_wait/s);
  const prompt = 'seq -f a-file-with-a-long-name-%g 400 | xargs touch; seq 1000000';
  const replies = [await call('codex', {prompt, ...IN_COPY})];
  const {id, nextOffset, shortened} = replies[0].data;
  expect(shortened).toEqual(['changedFiles', 'changes']);
  expect(replies[0].text).toContain('changed files: 400 files');
  replies.push(await call('wait', {id, offset: nextOffset}), await call('diff', {id}), await call('apply', {id}));
  replies.push(await call('wait', {id: 'x'.repeat(50_000)}));
  expect(replies[1].data.text).toMatch(RegExp(`^${replies[0].data.text.split('\n').length}\n`));
  expect(replies[3].data).toMatchObject({ok: true, fileCount: 400});
  for (const {data, text} of replies) expect(Math.max(JSON.stringify(data).length, text.length)).toBeLessThan(8192);
});

test("apply takes no unfinished follow-up under an earlier id, and leaves a reviewer's copy in place", async () => {
  const {call, cwd, home} = await connect([...WRITE, '--reply-within', '1s'], project());
  const ended = async ({data}) => (data.state ? ended(await call('wait', {id: data.id})) : data);
  const until = async (prompt, name) => {
    const reply = await prompt(`touch ${home}/${name}; until [ -e ${home}/go ]; do sleep 0.05; done; cat a`);
    await expect.poll(() => readdirSync(home), {timeout: 20_000}).toContain(name);
    return reply;
  };
  const {id} = await ended(await call('codex', {prompt: 'echo good > a', ...IN_COPY}));
  const half = (await until(wait => call('continue', {id, prompt: `echo half > a; ${wait}`}), 'writing')).data;
  await ended(await call('cancel', {id: half.id}));
  expect((await call('apply', {id})).text).toContain(`The follow-up ${half.id} has not finished`);
  expect(readdirSync(cwd)).not.toContain('a');

  const review = await until(prompt => call('codex', {prompt, workOf: id}), 'reviewing');
  expect((await call('apply', {id: half.id})).data.warnings).toEqual([expect.stringContaining('is working in it')]);
  writeFileSync(join(home, 'go'), '');
  expect(await ended(review)).toMatchObject({ok: true, text: 'half\n'});
});

test.each([
  [[], false],
  [['--check-permissions', 'full'], true],
])("with %j, whether the server's check writes outside its folder is %s", async (flags, writes) => {
  const home = project();
  const {call} = await connect([...WRITE, '--check', `touch ${home}/outside`, ...flags], home);
  const {data} = await call('codex', {prompt: ':', permissions: 'workspace-write'});
  expect([data.ok, readdirSync(home).includes('outside')]).toEqual([writes, writes]);
});
