// Has the model of a real `dsh web` session run a loop of work, review and fix, with the real Codex and Claude Code.
import assert from 'node:assert/strict';
import {execFileSync} from 'node:child_process';
import {randomUUID} from 'node:crypto';
import {mkdirSync, readdirSync, readFileSync} from 'node:fs';
import {join} from 'node:path';
import type {ResultPromise} from 'execa';
import type {ScriptedModel} from '../../src/testing/index.js';

export type Dsh = ResultPromise<{reject: false}>;

/** `serve` starts `dsh web`, which is stopped and started again between the review and the fix. */
export async function checkWebLoop(serve: () => Dsh, model: ScriptedModel, cwd: string): Promise<void> {
  mkdirSync(cwd);
  execFileSync('git', ['init', '-q', cwd]);

  const id = await inSession(serve(), model, cwd, async use => {
    const work = await use('subagent_codex', {prompt: 'RUN echo draft > a; seq 5000 > long', worktree: true});
    const [, made = ''] = /^ok, call id: (\S+)/.exec(work) ?? assert.fail(work);
    assert.match(await use('subagent_claude_code', {prompt: 'RUN cat a', workOf: made}), /^ok, .*\n\ndraft/s);
    return made;
  });
  await inSession(serve(), model, cwd, async use => {
    assert.match(await use('subagent_continue', {id, prompt: 'RUN sed s/draft/final/ a > b'}), /^ok, .*added +b /s);
    assert.deepEqual(readdirSync(cwd), ['.git']);
    let patch = '';
    for (let offset: string | undefined = '0'; offset !== undefined; ) {
      const page: string = await use('subagent_diff', {id, offset: Number(offset)});
      const [head = '', next] = /^next: .* offset (\d+)\.\n\n/.exec(page) ?? [];
      [patch, offset] = [patch + page.slice(head.length), next];
    }
    const counts = execFileSync('git', ['apply', '--numstat'], {cwd, input: patch, encoding: 'utf8'});
    assert.equal(counts, '1\t0\ta\n1\t0\tb\n5000\t0\tlong\n');
    assert.match(await use('subagent_apply', {id}), /^Applied the changes to 3 files/);
  });
  assert.deepEqual(
    ['a', 'b'].map(name => readFileSync(join(cwd, name), 'utf8')),
    ['draft\n', 'final\n'],
  );
}

/** `use` sends a message as the browser does, and gives the tool's result as dsh's model received it. */
async function inSession<Result>(
  server: Dsh,
  model: ScriptedModel,
  cwd: string,
  work: (use: (tool: string, input: object) => Promise<string>) => Promise<Result>,
): Promise<Result> {
  try {
    const url = await addressOf(server);
    const {sessionId} = await ask<{sessionId: string}>(url, 'session.create', {cwd});
    let uses = 0;
    return await work(async (tool, input) => {
      const text = `TOOL ${tool} ${JSON.stringify(input)}`;
      const count = ++uses;
      await ask(url, 'session.prompt', {sessionId, mode: 'queue', content: [{type: 'text', text}]});
      const {toolOutputs} = await Promise.race([
        model.waitForRequest(each => each.userMessages.includes(text) && each.toolOutputs.length === count),
        server.then(({stderr}) => assert.fail(`dsh ended early: ${stderr}`)),
      ]);
      return toolOutputs.at(-1) ?? '';
    });
  } finally {
    server.kill();
    await server;
  }
}

async function addressOf(server: Dsh): Promise<string> {
  const printed = new Promise<string>(resolve => {
    let output = '';
    server.stdout.on('data', chunk => {
      output += chunk;
      const [, url] = /^dsh web: (http\S+)\s/m.exec(output) ?? [];
      if (url) resolve(url);
    });
  });
  return Promise.race([printed, server.then(({stderr}) => assert.fail(`dsh web did not start: ${stderr}`))]);
}

async function ask<Value>(url: string, method: string, payload: object): Promise<Value> {
  const body = JSON.stringify({type: 'client-request', rpcId: randomUUID(), method, payload});
  const headers = {'content-type': 'application/json'};
  const response = await fetch(new URL(`/api/${method}`, url), {method: 'POST', headers, body});
  const {result} = (await response.json()) as {result: {ok: boolean; value: Value}};
  assert.ok(result.ok, JSON.stringify(result));
  return result.value;
}
