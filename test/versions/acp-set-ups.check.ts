// The real ACP agents with data in the prompt, and in the set-ups that people have.
import {existsSync} from 'node:fs';
import {delimiter, join} from 'node:path';
import {expect, test} from 'vitest';
import {asData} from '../../src/index.js';
import {PNG} from '../providers/both/both-agents.js';
import {closedPort, untrustedServer} from '../rig/broken-routes.js';
import {completed} from '../rig/stand-in.js';
import {ACP_AGENTS} from './acp-agents.js';
import {hook, inTurn, setUp} from './acp-set-up.js';

const ADAPTERS = ['claude-agent-acp', 'codex-acp'];
const picture = Buffer.from(PNG, 'base64');
const sentTo = model => JSON.stringify(model.requests.map(({body}) => body));

test.for(ACP_AGENTS)('$name gives data to its model as it is, and nothing in it acts', async ({name}) => {
  const env = {GEMINI_CLI_TRUST_WORKSPACE: 'true', OPENAI_MODEL: 'gpt-4o'};
  const {model, run, write} = await setUp(name, {env});
  const files = [write('secret', 'LEAKED'), write('project/note', 'LEAKED'), write('project/shot.png', picture)];
  const [skill] = ['.agents', '.claude', '.qwen', '.gemini', '.config/opencode'].map(folder =>
    write(`${folder}/skills/deploy/SKILL.md`, '---\nname: deploy\ndescription: Deploys\n---\nLEAKED'),
  );
  const mentions = `@${files.join(' @')} @note $deploy [$other](${skill})`;
  let resume: string | undefined;
  for (const round of ['first', 'second']) {
    const data = asData(`/deploy ${round}\r\n${mentions} \\@x é`);
    const outcome = await run(`${data}\nSAY ${round}`, {resume});
    expect(outcome).toMatchObject({...completed(round), warnings: []});
    resume = outcome.sessionId;
    // The text of a message is that of its blocks.
    const joined = sentTo(model).replace(/"\},\{"type":"(?:input_)?text","text":"/g, '');
    expect(joined.includes(JSON.stringify(data).slice(1, -1))).toBe(true);
  }
  expect(/LEAKED|data:image|"media_type"|inlineData/.exec(sentTo(model))?.[0]).toBeUndefined();
});

const OPENCODE_VISION = {
  provider: {scripted: {models: {scripted: {modalities: {input: ['text', 'image'], output: ['text']}}}}},
};
const qwenListing = generationConfig => model => ({
  modelProviders: {openai: [{id: 'scripted', envKey: 'OPENAI_API_KEY', baseUrl: `${model.url}/v1`, generationConfig}]},
});

test.each([
  ['opencode', {}, false],
  ['opencode', {env: {OPENCODE_CONFIG_CONTENT: JSON.stringify(OPENCODE_VISION)}}, true],
  ['qwen', {}, false],
  ['qwen', {settings: qwenListing({})}, false],
  ['qwen', {settings: qwenListing({modalities: {image: true}})}, true],
])('%s warns of a picture exactly when it does not reach the model (%#)', async (name, options, reaches) => {
  const {model, run, write} = await setUp(name, options);
  const {warnings} = await run('SAY seen', {images: [write('shot.png', picture)]});
  expect(sentTo(model).includes('data:image/png')).toBe(reaches);
  expect(warnings).toEqual(reaches ? [] : [expect.stringContaining('may not have seen the pictures')]);
});

test.each(ADAPTERS)("a command of %s has the caller's PATH", async name => {
  const env = model => ({PATH: join(model.home, 'venv/bin') + delimiter + model.env.PATH});
  const {run, write} = await setUp(name, {env});
  write('venv/bin/python3', '#!/bin/sh\necho of the venv', 0o755);
  expect((await run('RUN python3 --version', {permissions: 'full'})).text).toContain('of the venv');
});

test("codex-acp's sandbox gives the same warning in German as in English", async () => {
  const warnings = [];
  for (const env of [{}, {LC_ALL: 'de_DE.UTF-8', LANGUAGE: 'de'}]) {
    const {run} = await setUp('codex-acp', {env});
    warnings.push((await run('RUN touch made.txt; true')).warnings);
  }
  expect(warnings).toEqual([[expect.stringContaining('The sandbox refused a write')], warnings[0]]);
});

test('a question that claude-agent-acp withdraws is closed, and is no denial', async () => {
  const allow = JSON.stringify({
    hookSpecificOutput: {hookEventName: 'PermissionRequest', decision: {behavior: 'allow'}},
  });
  const settings = hook('PermissionRequest', `until test -e "$HOME/asked"; do sleep 0.05; done; echo '${allow}'`);
  let question: AbortSignal;
  const respond = inTurn({run: 'touch made.txt'}, () => ({say: question.aborted ? 'Closed.' : 'Open.'}));
  const {cwd, run, write} = await setUp('claude-agent-acp', {settings, respond});
  const onApproval = ({signal}) => {
    question = signal;
    write('asked', '');
    return new Promise(() => {});
  };
  expect(await run('Go.', {onApproval})).toMatchObject({...completed('Closed.'), denials: [], warnings: []});
  expect(existsSync(join(cwd, 'made.txt'))).toBe(true);
});

test('claude-agent-acp tells which key pays', async () => {
  const {run} = await setUp('claude-agent-acp');
  expect(await run('SAY hello')).toMatchObject({ok: true, paidBy: 'ANTHROPIC_API_KEY'});
});

test.each([
  ['codex-acp', {}],
  ['claude-agent-acp', {}],
  ['claude-agent-acp', {CLAUDE_CODE_MAX_RETRIES: '0'}],
])('a dead proxy of %s is named, and not retried (%#)', async (name, env) => {
  const {run} = await setUp(name, {env: {...env, HTTP_PROXY: `http://${await closedPort()}`}});
  const {error, attempts = []} = await run('Go.', {retries: 1});
  expect(error).toMatchObject({reason: 'connection', message: expect.stringMatching(/does not answer.*HTTP_PROXY/)});
  expect(attempts.length).toBeLessThan(2);
});

test.each([
  ['codex-acp', 'CODEX_CA_CERTIFICATE'],
  ['claude-agent-acp', 'NODE_EXTRA_CA_CERTS'],
])('an unknown certificate authority of %s is named', async (name, variable) => {
  const url = `https://${await untrustedServer()}`;
  const env = {ANTHROPIC_BASE_URL: url, CODEX_CONFIG: JSON.stringify({'model_providers.scripted.base_url': url})};
  const {error} = await (await setUp(name, {env})).run('Go.');
  expect(error).toMatchObject({reason: 'connection', message: expect.stringContaining(variable)});
});
