// The README's task with the real agents, in a lived-in home and a clone of a published project, through the command and MCP.
import {mkdirSync, symlinkSync} from 'node:fs';
import {join} from 'node:path';
import {Client} from '@modelcontextprotocol/client';
import {StdioServerTransport} from '@modelcontextprotocol/server/stdio';
import {execa, execaSync} from 'execa';
import {expect, onTestFinished, test} from 'vitest';
import {liveIn} from '../../tools/lived-in.js';
import {CLI} from '../rig/command.js';
import {claudeBin, codexBin, processesIn, setUpModel} from '../rig/real-agents.js';
import {FASTIFY_CORS, fetched} from './projects.js';

const PASSING = ['--permissions', 'workspace-write', '--check', 'npm test', '--review', 'claude', '--land'];
const strict = comment => `sed -i "1s|.*|'use strict' // ${comment}|" index.js`;
const FINDING = {severity: 'high', path: 'index.js', line: 1, title: 'It says nothing', detail: 'Say why.'};

async function setUp() {
  const turns = [
    `${strict('todo')}; echo 'throw new Error()' >> vary.js`,
    `sed -i '$d' vary.js`,
    strict('for old engines'),
    `sed -i '1,5c placeholder' index.js; ${strict('upstream, for old engines')}`,
  ];
  const {model, cwd} = await setUpModel({
    respond({api, userMessages, toolOutputs}) {
      if (api === 'messages') {
        const findings = /^\+.*todo/m.test(userMessages.join('\n')) ? [FINDING] : [];
        return toolOutputs.length > 0 ? {say: 'Reviewed.'} : {tool: 'StructuredOutput', input: {findings}};
      }
      const count = userMessages.filter(message => /Fix the parser|on this task/.test(message)).length;
      if (toolOutputs.length >= count) return {say: 'Done.'};
      if (count === 3) sh(`${strict('upstream')}; git commit -qm Upstream index.js`);
      return {run: turns[count - 1]};
    },
  });
  await liveIn(model, ['SessionStart']);
  const bin = join(model.home, 'bin');
  mkdirSync(bin);
  symlinkSync(codexBin, join(bin, 'codex'));
  symlinkSync(claudeBin, join(bin, 'claude'));
  const options = {cwd, env: {...model.env, PATH: `${bin}:${model.env.PATH}`}, extendEnv: false};
  const sh = script => execaSync('sh', ['-ec', script], options).stdout;
  sh(`git config --global user.name T; git config --global user.email t@example.invalid
      cp -a ${fetched(FASTIFY_CORS.name, FASTIFY_CORS.fetch)}/project ../origin; cd ../origin
      printf 'node_modules\\ncoverage\\n' > .gitignore; git init -q -b main; git add .; git commit -qm Release
      git clone -q . ../project; mv node_modules ../project; cd ../project; echo mine >> README.md`);

  function expectLanded(outcome) {
    expect(outcome, JSON.stringify(outcome.error)).toMatchObject({
      ok: true,
      check: {ok: true},
      review: {ok: true},
      landed: {branch: 'main', commit: sh('git rev-parse HEAD')},
      warnings: [],
    });
    expect(
      sh(
        'git log --format=%s; git status --short; head -1 index.js; git worktree list | wc -l; git log --format=%s origin/main',
      ),
    ).toBe("Fix the parser\nUpstream\nRelease\n M README.md\n'use strict' // upstream, for old engines\n1\nRelease");
  }
  return {options, cwd, expectLanded};
}

test('detached, it lands one commit after a failed check, a finding and a conflict', {timeout: 600_000}, async () => {
  const {options, cwd, expectLanded} = await setUp();
  const cli = (...words) => execa(process.execPath, [CLI, ...words], {...options, input: '', reject: false});
  const {stdout: id} = await cli('run', 'codex', 'Fix the parser', ...PASSING, '--detach');
  const outcome = JSON.parse((await cli('wait', id, '--json')).stdout);
  console.log((await cli('follow', id)).stderr);
  expectLanded(outcome);
  expect(outcome.rounds.map(({check, findings}) => [check.ok, findings.length])).toEqual([
    [false, 0],
    [true, 1],
    [true, 0],
    [true, 0],
  ]);
  expect((await cli('replay', id)).exitCode).toBe(0);
  // The worker exits only after it has stored the outcome.
  await expect.poll(() => processesIn(cwd), {timeout: 20_000}).toEqual([]);
});

test('and so it does over MCP', {timeout: 600_000}, async () => {
  const {options, expectLanded} = await setUp();
  const server = execa(process.execPath, [CLI, 'mcp', ...PASSING, '--reply-within', '0'], {...options, reject: false});
  onTestFinished(async () => {
    server.kill();
    await server;
  });
  const client = new Client({name: 'test', version: '1'});
  await client.connect(new StdioServerTransport(server.stdout, server.stdin));
  const input = {prompt: 'Fix the parser', permissions: 'workspace-write', land: true};
  expectLanded(
    (await client.callTool({name: 'subagent_codex', arguments: input}, {timeout: 600_000})).structuredContent,
  );
});
