import {execFileSync} from 'node:child_process';
import {mkdirSync, readFileSync, symlinkSync, writeFileSync} from 'node:fs';
import {dirname, join} from 'node:path';
import {execa} from 'execa';
import {expect, test} from 'vitest';
import {DEPTH} from '../../src/process/marks.js';
import {CLI, commandLine} from '../rig/command.js';
import {claudeBin, codexBin, processesIn, setUpModel} from '../rig/real-agents.js';
import {fixture} from '../rig/stand-in.js';
import {connect, homeWith} from './mcp-client.js';

const manual = readFileSync(new URL('../../docs/mcp.md', import.meta.url), 'utf8').split('\n');

/** A scratch home in which the manual's line has added the server to `client`. */
async function addedTo(client: string, respond?, {flags = [], agents = {}} = {}) {
  const {model, cwd} = await setUpModel({respond});
  const bin = join(model.home, 'bin');
  mkdirSync(bin);
  for (const [name, target] of Object.entries({codex: codexBin, claude: claudeBin, node: process.execPath}))
    symlinkSync(target, join(bin, name));
  writeFileSync(join(bin, 'subagent-bridge'), `#!/usr/bin/env node\nimport(${JSON.stringify(CLI)});\n`, {mode: 0o755});
  // On a busy machine Claude Code would begin before the server has connected, and then run its tools one at a time.
  const env = {...model.env, PATH: `${bin}:/usr/bin:/bin`, CLAUDE_CODE_MCP_STARTUP_WAIT_MS: '60000'};

  // Codex passes a server few variables, so those that lead to the scripted model are in the config file.
  const config = join(model.home, '.config/subagent-bridge/config.json');
  mkdirSync(dirname(config), {recursive: true});
  writeFileSync(config, JSON.stringify({agents: {codex: {env}, 'claude-code': {env}, ...agents}}));

  const run = (args: string[]) => execa(join(bin, client), args, {cwd, env, extendEnv: false, input: ''});
  const line = manual.find(each => each.startsWith(`${client} mcp add `)) ?? '';
  await run([...line.split(' ').slice(1), ...flags]);
  return {model, cwd, env, run};
}

/** One message of Claude Code's model that delegates each of the prompts. */
function delegations(prompts: string[]) {
  const message = {id: 'msg_1', type: 'message', role: 'assistant', content: [], usage: {input_tokens: 1}};
  const name = 'mcp__subagents__subagent_codex';
  const calls = prompts.flatMap((prompt, index) => [
    {type: 'content_block_start', index, content_block: {type: 'tool_use', id: `toolu_${index}`, name, input: {}}},
    {type: 'content_block_delta', index, delta: {type: 'input_json_delta', partial_json: JSON.stringify({prompt})}},
    {type: 'content_block_stop', index},
  ]);
  const end = {type: 'message_delta', delta: {stop_reason: 'tool_use'}, usage: {output_tokens: 1}};
  return {events: [{type: 'message_start', message}, ...calls, end, {type: 'message_stop'}]};
}

test('two read-only delegations of the real Claude Code to the real Codex overlap', {timeout: 120_000}, async () => {
  const prompts = ['SAY one', 'SAY two'];
  const {model, cwd, run} = await addedTo('claude', async ({api, toolOutputs}) => {
    if (api === 'messages') return toolOutputs.length > 0 ? {say: 'done'} : delegations(prompts);
    // Neither is answered until both have asked.
    await Promise.all(prompts.map(prompt => model.waitForRequest(({userMessages}) => userMessages.includes(prompt))));
  });
  await run(['-p', 'Delegate.', '--permission-mode', 'dontAsk', '--allowedTools', 'mcp__subagents']);
  expect(model.requests.at(-1).toolOutputs).toEqual(
    expect.arrayContaining([
      expect.stringMatching(/^{"ok":true,.*"text":"one"/),
      expect.stringMatching(/^{"ok":true,.*"text":"two"/),
    ]),
  );
  await expect.poll(() => processesIn(cwd), {timeout: 20_000}).toEqual([]);
});

const REQUIRED = ['-c', 'mcp_servers.subagents.required=true'];
const DELEGATE = 'TOOL mcp__subagents__subagent_claude_code {"prompt": "SAY the delegate answers"}';

test('the real Codex delegates to the real Claude Code, unasked under read-only', {timeout: 120_000}, async () => {
  const {model, cwd, run} = await addedTo('codex');
  const {stdout} = await run(['exec', '--skip-git-repo-check', ...REQUIRED, DELEGATE]);
  expect(stdout).toMatch(/{"ok":true,.*"text":"the delegate answers"/);
  expect(model.requests.some(({api}) => api === 'messages')).toBe(true);
  await expect.poll(() => processesIn(cwd), {timeout: 20_000}).toEqual([]);
});

test('the nesting limit holds though the real Codex passes its server none of our variables', async () => {
  const {model, cwd, env} = await addedTo('codex');
  const flags = REQUIRED.flatMap(arg => ['--arg', arg]);
  const {stdout} = await commandLine({...env, [DEPTH]: '3'})(['run', 'codex', DELEGATE, ...flags], {cwd});
  expect(stdout).toContain('already runs inside 4 bridges');
  expect(model.requests.filter(({api}) => api === 'messages')).toEqual([]);
});

const CLIENTS = {
  codex: ['exec', ...REQUIRED, '-c', 'mcp_servers.subagents.default_tools_approval_mode="approve"', 'Delegate.'],
  claude: ['-p', 'Delegate.', '--permission-mode', 'dontAsk', '--allowedTools', 'mcp__subagents'],
};

/** A reply as the client has shown it to its model. For a failed call, Claude Code shows the text. */
function shown(output: string) {
  if (/^\w+, call id: /.test(output)) {
    const [, id, offset, text] = /call id: (\S+)\nnext: .*?offset (\d+).*?Its text so far:\n(.*)/s.exec(output);
    // It adds a note of its own.
    return {id, nextOffset: Number(offset), text: text.slice(0, Number(offset))};
  }
  return JSON.parse(output.slice(output.indexOf('{'), output.lastIndexOf('}') + 1));
}

test.each(Object.keys(CLIENTS))(
  'the real %s shows its model a long answer, a long patch and the long text of a failure with no hole',
  {timeout: 180_000},
  async client => {
    const long = Array.from({length: 1100}, (_, n) => `${n} "quoted" \\ größer 漢字 👩‍🔧 of the answer`).join('\n');
    const tool = (name, input) => ({tool: `mcp__subagents__subagent_${name}`, input});
    const read = {answer: '', patch: '', failure: ''};
    const {model, cwd, run} = await addedTo(
      client,
      ({tools, toolOutputs}) => (tools.length === 0 ? undefined : steps.next(toolOutputs.at(-1)).value),
      {
        flags: ['--permissions', 'workspace-write'],
        agents: {shell: {type: 'codex', bin: process.execPath, args: [fixture('mcp/shell')]}},
      },
    );
    const source = join(model.home, 'long');
    writeFileSync(source, long);
    execFileSync('git', ['init', '-q', cwd]);

    function* pages(into, first, further) {
      let page = shown(yield first);
      const {id} = page;
      read[into] += page.text ?? page.patch;
      while (page.nextOffset) {
        page = shown(yield tool(further, {id, offset: page.nextOffset}));
        read[into] += page.text ?? page.patch;
      }
      return id;
    }
    const steps = (function* () {
      const task = {prompt: `tee copy < ${source}`, permissions: 'workspace-write', worktree: true};
      const id = yield* pages('answer', tool('shell', task), 'wait');
      yield* pages('patch', tool('diff', {id}), 'diff');
      yield* pages('failure', tool('shell', {prompt: `cat ${source}; false`}), 'wait');
      return {say: 'Done.'};
    })();

    await run(CLIENTS[client]);
    expect([read.answer, read.failure]).toEqual([long, long]);
    execFileSync('git', ['apply'], {cwd, input: read.patch});
    expect(readFileSync(join(cwd, 'copy'), 'utf8')).toBe(long);
    // Claude Code may send its first request before the server has connected.
    const told = JSON.stringify(model.requests.findLast(({tools}) => tools.length > 0).body);
    expect(told).toContain('Delegate when the user names an agent');
    await expect.poll(() => processesIn(cwd), {timeout: 20_000}).toEqual([]);
  },
);

test.each([
  ['codex', 'claude_code'],
  ['claude_code', 'codex'],
])('the real %s implements and fixes, and %s reviews, in one copy', {timeout: 180_000}, async (author, reviewer) => {
  const {model} = await setUpModel();
  const secret = join(model.home, 'secret');
  writeFileSync(secret, 'not for the model');
  const agents = {codex: {bin: codexBin, env: model.env}, 'claude-code': {bin: claudeBin, env: model.env}};
  const flags = ['--permissions', 'workspace-write', '--check', 'test -e a', '--reply-within', '0'];
  const {call, cwd} = await connect(flags, homeWith({agents}));
  execFileSync('git', ['init', '-q', cwd]);
  const patiently = async (tool, input) => (await call(tool, input, {timeout: 120_000})).data;

  const task = {prompt: `RUN echo "draft @${secret}" > a`, permissions: 'workspace-write', worktree: true};
  const {id, sessionId} = await patiently(author, task);
  const review = await patiently(reviewer, {prompt: 'RUN cat a', workOf: id});
  expect(review).toMatchObject({ok: true, text: expect.stringContaining('draft'), warnings: []});
  expect(model.requests.at(-1).userMessages.join()).toContain('+draft');
  const fixed = await patiently('continue', {id, prompt: 'RUN sed s/draft/final/ a > b'});
  expect(fixed).toMatchObject({ok: true, sessionId, check: {ok: true}, warnings: []});
  const again = await patiently('continue', {id: review.id, prompt: 'RUN cat b'});
  expect(again).toMatchObject({text: expect.stringContaining('final'), sessionId: review.sessionId});

  expect(execFileSync('git', ['status', '--short'], {cwd, encoding: 'utf8'})).toBe('');
  expect(await patiently('apply', {id})).toEqual({ok: true, files: ['a', 'b'], conflicts: [], warnings: []});
  expect(JSON.stringify(model.requests)).not.toContain('not for the model');
});
