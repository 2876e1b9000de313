/** @module-tag linux */
import {execFileSync} from 'node:child_process';
import {readdir} from 'node:fs/promises';
import {dirname, join} from 'node:path';
import {expect, test} from 'vitest';
import {codexBin} from '../../rig/real-agents.js';
import {byTask, patchThatAdds, put, setUpCodex, trustForHooks} from './real-codex.js';

test('an answer in two parts is whole, and the call has no warning', async () => {
  const {run} = await setUpCodex();
  const text = 'First half.\n\nSecond half.';
  expect(await run('SPLIT First half.|Second half.')).toMatchObject({ok: true, text, warnings: []});
});

test("a hook that blocks the prompt fails the call in the hook's words, and one that blocks a tool is a denial", async () => {
  const refusing = word => [
    {hooks: [{type: 'command', command: `! grep -q ${word} || { echo No ${word}. >&2; exit 2; }`}]},
  ];
  const hooks = {UserPromptSubmit: refusing('passwords'), PreToolUse: refusing('whoami')};
  const {model, run} = await setUpCodex({
    async configure(cwd, config) {
      await put(join(cwd, '../.codex/hooks.json'), JSON.stringify({hooks}));
      return config + (await trustForHooks(dirname(cwd)));
    },
  });
  expect((await run('SAY passwords')).error).toEqual({
    code: 'TURN_FAILED',
    reason: 'blocked',
    message: expect.stringMatching(/UserPromptSubmit hook in .*hooks.json.*No passwords\./),
  });
  expect(model.requests).toEqual([]);
  const denials = [{tool: 'hook', detail: expect.stringContaining('No whoami')}];
  expect(await run('RUN whoami')).toMatchObject({ok: true, denials, warnings: []});
});

test('a 429 that is no usage limit is retried, and a usage limit says when it resets', async () => {
  const window = (name, used, resetAt) => ({
    [`x-codex-${name}-used-percent`]: used,
    [`x-codex-${name}-reset-at`]: resetAt,
  });
  const replies = [
    {status: 429, error: {type: 'rate_limit_error', message: 'temporarily limiting requests (not your usage limit)'}},
    {
      status: 429,
      error: {type: 'usage_limit_reached', resets_at: 1_900_000_000},
      headers: {...window('primary', '100', '1900000000'), ...window('secondary', '40', '1900500000')},
    },
  ];
  const {run} = await setUpCodex({respond: byTask({Go: replies})});
  const {attempts, error} = await run('Go', {retries: 3});
  expect(attempts.map(({error}) => [error.code, error.reason])).toEqual([
    ['RATE_LIMITED', undefined],
    ['RATE_LIMITED', 'quota'],
  ]);
  expect(error.retryAt).toBe('2030-03-17T17:46:40.000Z');
});

/** What OpenAI's strict mode asks of a schema. */
function isStrict(schema) {
  const names = Object.keys(schema.properties ?? {});
  const isClosed = schema.additionalProperties === false && names.every(name => schema.required?.includes(name));
  const inner = [...Object.values(schema.properties ?? {}), ...(schema.anyOf ?? []), schema.items ?? []].flat();
  const isTyped = Boolean(schema.type ?? schema.anyOf);
  return isTyped && (![schema.type].flat().includes('object') || isClosed) && inner.every(isStrict);
}

const person = {type: 'object', properties: {name: {type: 'string'}, age: {type: 'number'}}, required: ['name']};

test.each([
  [
    'a list with an optional field',
    {type: 'array', items: person},
    '{"value":[{"name":"Ada","age":null}]}',
    [{name: 'Ada'}],
  ],
  [
    'a map, which strict mode cannot express',
    {type: 'object', additionalProperties: {type: 'number'}},
    '{"a":1}',
    {a: 1},
  ],
])("the answer to %s fits the caller's own schema", async (_, schema, say, structured) => {
  const {run} = await setUpCodex({
    respond({body, userMessages}) {
      const sent = body.text?.format?.schema;
      if (!sent) return {say: userMessages.at(-1).includes(JSON.stringify(schema)) ? say : 'I saw no schema.'};
      return sent.type === 'object' && isStrict(sent) ? {split: [say.slice(0, 16), say.slice(16)]} : {status: 400};
    },
  });
  expect(await run('Go', {schema})).toMatchObject({ok: true, structured, text: JSON.stringify(structured)});
});

// Codex warns of the fault only if it knows the words of the system's bubblewrap.
test.each([
  ["the system's bubblewrap", []],
  ["Codex's own bubblewrap", ['env', 'PATH=/nowhere']],
])('a sandbox that cannot start fails a call that needs it, and no other, with %s', async (_, wrapper) => {
  const respond = byTask({
    Touch: [{run: 'touch a'}, {say: 'Done.'}],
    Patch: [{run: patchThatAdds('a')}, {say: 'Done.'}],
    Talk: [{say: 'Hello.'}],
  });
  const {cwd, model, run} = await setUpCodex({bin: 'unshare', args: ['--user', ...wrapper, codexBin], respond});
  const permissions = 'workspace-write';
  expect(await run('Touch', {permissions})).toMatchObject({
    text: 'Done.',
    error: {code: 'SANDBOX_UNAVAILABLE', message: expect.stringMatching(/bwrap: No permissions.*--permissions full/)},
  });
  expect(await run('Patch', {permissions})).toMatchObject({error: {code: 'SANDBOX_UNAVAILABLE'}});
  expect(await readdir(cwd)).toEqual([]);
  expect(await run('Talk', {permissions})).toMatchObject({ok: true, warnings: []});
  await put(join(model.home, '.codex/rules/default.rules'), '');
  expect(await run('Talk', {permissions})).toMatchObject({error: {code: 'SANDBOX_UNAVAILABLE'}});
});

test('what the sandbox refused is a warning in that call, and not in the one that resumes it', async () => {
  const {cwd, model, run} = await setUpCodex();
  execFileSync('git', ['init', '-q', cwd]);
  const permissions = 'workspace-write';
  const commit = await run('RUN git -c user.name=A -c user.email=a@b commit --allow-empty -m x', {permissions});
  expect(commit).toMatchObject({
    ok: true,
    warnings: [expect.stringMatching(/refused a write to .*git -c.*\.git\/index\.lock/)],
  });
  const connect = `bash -c ': >/dev/tcp/127.0.0.1/${new URL(model.url).port}'`;
  // This model runs its commands from a script.
  const resumed = await run(`RUN ${connect}`, {permissions, resume: commit.sessionId, model: 'gpt-6.3-astra'});
  expect(resumed).toMatchObject({ok: true, warnings: [expect.stringContaining('refused the network')]});
});

test('an MCP server that fails and rules that Codex cannot read are one warning each', async () => {
  const {model, run} = await setUpCodex({
    configure: (_, config) => `${config}\n[mcp_servers.broken]\ncommand = "false"\n`,
  });
  await put(join(model.home, '.codex/rules/default.rules'), 'prefix_rule(');
  const {ok, warnings} = await run('RUN true');
  expect(ok).toBe(true);
  expect(warnings).toEqual([
    expect.stringMatching(/custom rules not applied.*default\.rules/),
    expect.stringContaining('The MCP server "broken" did not start'),
  ]);
});
