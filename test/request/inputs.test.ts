import {mkdirSync, symlinkSync, truncateSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {expect, onTestFinished, test, vi} from 'vitest';
import {acp} from '../../providers/acp/index.js';
import {claudeCode} from '../../providers/claude-code/index.js';
import {codex} from '../../providers/codex/index.js';
import {readServerFile} from '../../src/config/server-file.js';
import {standingGrants} from '../../src/config/standing-grants.js';
import {createBridge} from '../../src/index.js';
import {PNG} from '../providers/both/both-agents.js';
import {scratchFolder} from '../rig/command.js';

const providers = [codex({bin: 'never'}), claudeCode({bin: 'never'}), acp({bin: 'never', sandbox: false})];

function saved(content: string | Buffer, name = 'file') {
  const file = join(scratchFolder(), name);
  writeFileSync(file, content);
  return file;
}

function hugePicture() {
  const file = saved(Buffer.from('89504e470d0a1a0a', 'hex'));
  truncateSync(file, 21 * 1024 * 1024);
  return file;
}

test.each([
  [() => ({images: ['/nonexistent/a.png']}), 'INVALID_REQUEST', 'does not exist'],
  [() => ({images: [saved(Buffer.from(PNG, 'base64').fill(0, 44, 48))]}), 'INVALID_REQUEST', 'is damaged'],
  [() => ({images: [saved('<svg/>', 'a.png')]}), 'INVALID_REQUEST', 'not a PNG'],
  [() => ({images: [saved(Buffer.from(PNG, 'base64').subarray(0, 50))]}), 'INVALID_REQUEST', 'is cut off'],
  [() => ({images: [scratchFolder()]}), 'INVALID_REQUEST', 'not a regular file'],
  [() => ({images: [hugePicture()]}), 'INVALID_REQUEST', 'more than 20 MiB'],
  [() => ({effort: 'hard'}), 'INVALID_REQUEST', 'one of none, minimal, low'],
  [() => ({effort: 'minimal', provider: 'claude-code'}), 'UNSUPPORTED', 'Use one of: low'],
  [() => ({addDirs: ['/nonexistent']}), 'INVALID_REQUEST', 'does not exist'],
  [() => ({addDirs: [saved('')]}), 'INVALID_REQUEST', 'is not a folder'],
  [() => ({allow: ['Bash(npm test:*)']}), 'INVALID_REQUEST', 'the first words of a command'],
  [() => ({allow: ['Bash']}), 'INVALID_REQUEST', 'no shell or editor'],
  [() => ({allow: ['npm test && make']}), 'INVALID_REQUEST', 'the first words of a command'],
  [() => ({mcpServers: {docs: {args: []}}}), 'INVALID_REQUEST', 'needs "command"'],
  [() => ({mcpServers: {docs: {url: 'ftp://user:hunter2@host'}}}), 'INVALID_REQUEST', 'needs "url"'],
  [() => ({mcpServers: {'a.b': {command: 'a'}}}), 'INVALID_REQUEST', 'needs a name'],
  [() => ({maxTokens: 0}), 'INVALID_REQUEST', 'maxTokens'],
  [() => ({provider: 'acp', network: true}), 'UNSUPPORTED', 'does not support network'],
  [() => ({provider: 'acp', trust: true}), 'UNSUPPORTED', 'does not support trust'],
  [() => ({fallback: ['codex']}), 'INVALID_REQUEST', 'take over from itself'],
  [() => ({fallback: ['acp']}), 'UNSUPPORTED', 'it runs with no sandbox'],
  [() => ({provider: 'claude-code', maxCostUsd: 1, fallback: ['codex']}), 'UNSUPPORTED', 'codex gives no cost'],
])('a bad request is refused before the spawn (%#)', (more, code, words) => {
  const bridge = createBridge({providers, stateDir: false});
  onTestFinished(() => bridge.close());
  const start = () => bridge.start({provider: 'codex', prompt: 'Go.', ...more()});
  expect(start).toThrow(expect.objectContaining({code, message: expect.stringContaining(words)}));
  expect(start).not.toThrow(/hunter2/);
});

test('a server file is read as people save it', async () => {
  vi.stubEnv('DOCS_KEY', 'from the shell');
  onTestFinished(() => void vi.unstubAllEnvs());
  const servers = `{\r\n// Ours\r\n"docs": {"command": "$\{DOCS_BIN:-docs}", "env": {"KEY": "$\{DOCS_KEY}"},},\r\n}`;
  const expected = {docs: {command: 'docs', env: {KEY: 'from the shell'}}};
  expect(await readServerFile(saved(`\ufeff{"mcpServers": ${servers}}`))).toEqual(expected);
  expect(await readServerFile(saved(`{"servers": ${servers}, "inputs": []}`))).toEqual(expected);
});

test.each([
  ['{"mcpServers": {"docs": {"env": {"KEY": "hunter2" "B": 1}}}}', /line 1/],
  ['{"docs": {"command": "hunter2"}}', /names no MCP servers/],
  [`{"mcpServers": {"docs": {"command": "hunter2 $\{NOT_SET_ANYWHERE}"}}}`, /NOT_SET_ANYWHERE, which is not set/],
])('the server file %s is refused, and no value is quoted', async (content, words) => {
  const {message} = await readServerFile(saved(content)).catch(error => error);
  expect(message).toMatch(words);
  expect(message).not.toContain('hunter2');
});

test('a trusted folder covers those below it, and neither its neighbour nor where a link leads', () => {
  const home = scratchFolder();
  for (const folder of ['work/app', 'work-2']) mkdirSync(join(home, folder), {recursive: true});
  symlinkSync(join(home, 'work-2'), join(home, 'work/link'));
  const grantsIn = (folder: string, agents = providers.slice(0, 2)) =>
    standingGrants({}, ['/nonexistent', join(home, 'work')], agents, join(home, folder));
  expect(['work', 'work/app', 'work-2', 'work/link'].map(folder => grantsIn(folder))).toEqual([
    {trust: true},
    {trust: true},
    {},
    {},
  ]);
  expect(grantsIn('work', providers)).toEqual({});
});
