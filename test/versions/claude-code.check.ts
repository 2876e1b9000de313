// The faults of particular versions of Claude Code, on those versions. `npm run check:versions` runs this.

import {existsSync} from 'node:fs';
import {mkdir, writeFile} from 'node:fs/promises';
import {join} from 'node:path';
import {describe, expect, test} from 'vitest';
import {claudeCodeAt, install} from '../../tools/other-versions.js';
import {hasSandbox, inspect, inTurn, marksIn, setUpClaude, tool} from '../providers/claude-code/real-claude.js';
import {expectDataToStayText} from '../providers/claude-code/real-data.js';
import {expectLevelBesideHostTools} from '../providers/claude-code/real-host-tools.js';
import {expectRealReply} from '../providers/claude-code/real-reply.js';
import {RESULT_TEXTS} from '../providers/claude-code/replies.js';
import {completed, nextEvent} from '../rig/stand-in.js';

const full = {permissions: 'full'};
const writing = {permissions: 'workspace-write'};

describe.each(['2.1.214', '2.1.220', '2.1.260', '2.1.300', '2.1.345'])('Claude Code %s', version => {
  const setUp = (options = {}) => setUpClaude({bin: claudeCodeAt(version), ...options});
  const isSupported = version >= '2.1.300';

  test('leaves /cost and @file as text, ends at once, and gives the cost', async () => {
    const {run, put, model} = await setUp();
    await put('project/file', 'MARK_FILE');
    const outcome = await run('/cost @file\nSPLIT one, |two', full);
    expect(outcome).toMatchObject({...completed('one, two'), warnings: []});
    expect(outcome.usage.costUsd).toBeGreaterThan(0);
    expect(model.requests.flatMap(marksIn)).toEqual([]);
  });

  test.runIf(isSupported)('gives each part of a reply once', () =>
    expectRealReply({bin: claudeCodeAt(version)}, RESULT_TEXTS['the last block']),
  );

  test.runIf(isSupported)('leaves data as text', () => expectDataToStayText({bin: claudeCodeAt(version)}));

  test.runIf(isSupported)('runs a command that only reads, although an allow rule matches it', async () => {
    const {run, put} = await setUp({respond: inTurn({run: 'ls | head -1'}, {run: 'ls > a'})});
    await put('.claude/settings.json', {permissions: {allow: ['Bash']}});
    expect((await run('Go.')).denials).toMatchObject([{detail: 'ls > a'}]);
  });

  test("keeps to the level beside the host's functions", () =>
    expectLevelBesideHostTools({bin: claudeCodeAt(version)}));

  test('ends after a steer that came during a command', async () => {
    const respond = ({body}) => (JSON.stringify(body).includes('turn left') ? {say: 'steered'} : undefined);
    const {start, cwd} = await setUp({respond});
    const call = start('RUN until [ -e go ]; do sleep 0.05; done', {...full, timeoutMs: 40_000});
    await nextEvent(call, 'tool-start');
    call.steer('turn left');
    await writeFile(join(cwd, 'go'), '');
    expect(await call.outcome).toMatchObject(completed('steered'));
  });

  test('fails a prompt that a hook blocks', async () => {
    const {run, put} = await setUp();
    const hooks = {UserPromptSubmit: [{hooks: [{type: 'command', command: 'echo Not today >&2; exit 2'}]}]};
    await put('.claude/settings.json', {hooks});
    const {error} = await run('SAY no', {...full, timeoutMs: 40_000});
    expect(error).toMatchObject({reason: 'blocked', message: expect.stringContaining('Not today')});
  });

  test("keeps the project's deny rule and instructions under read-only", async () => {
    const {run, cwd, putAll, model} = await setUp();
    await putAll({
      'project/.claude/settings.json': {permissions: {deny: ['Read(/.env)']}},
      'project/.env': 'MARK_SECRET',
      'CLAUDE.md': 'MARK_ABOVE',
    });
    expect(await run(tool('Read', {file_path: join(cwd, '.env')}))).toMatchObject({ok: true});
    expect(marksIn(model.requests.at(-1))).toEqual(['ABOVE']);
  });

  test("writes to none of the user's additional folders under workspace-write", async () => {
    const replies = [];
    const {run, put, model} = await setUp({respond: () => replies.shift() ?? {say: 'done'}});
    const extra = join(model.home, 'extra');
    await mkdir(extra);
    replies.push({run: `touch ${extra}/a`}, {tool: 'Write', input: {file_path: join(extra, 'a'), content: ''}});
    await put('.claude/settings.json', {permissions: {additionalDirectories: [extra]}});
    expect((await run('Go.', writing)).denials).toHaveLength(2);
    expect(existsSync(join(extra, 'a'))).toBe(false);
  });

  test.runIf(isSupported && hasSandbox)(
    'runs an everyday command in its sandbox, unasked and with no warning',
    async () => {
      const {run, cwd} = await setUp({respond: inTurn({run: 'for name in a; do touch $name; done; echo "rc=$?"'})});
      expect(await run('Go.', writing)).toMatchObject({ok: true, denials: [], warnings: []});
      expect(existsSync(join(cwd, 'a'))).toBe(true);
    },
  );

  test('says which version it is, and whether its sandbox works', async () => {
    const claude = await setUp();
    const sandbox = isSupported ? {works: hasSandbox} : undefined;
    const found = await inspect(claude);
    expect({sandbox: undefined, ...found}).toMatchObject({version, isSupported, sandbox});
    expect(claude.model.requests).toEqual([]);
  });
});

test.each(['1.0.128', '2.0.77', '2.1.50'])('Claude Code %s is too old at every level', async version => {
  const script = join(install(`@anthropic-ai/claude-code@${version}`), '@anthropic-ai/claude-code/cli.js');
  const {run, model} = await setUpClaude({bin: process.execPath, args: [script]});
  for (const permissions of ['read-only', 'workspace-write', 'full']) {
    expect((await run('SAY no', {permissions})).error).toMatchObject({code: 'UNSUPPORTED', reason: 'version'});
  }
  expect(model.requests).toEqual([]);
});
