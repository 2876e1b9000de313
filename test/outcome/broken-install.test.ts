import {chmodSync, cpSync, mkdirSync, writeFileSync} from 'node:fs';
import {dirname, join} from 'node:path';
import {fileURLToPath} from 'node:url';
import {expect, onTestFinished, test} from 'vitest';
import {acp} from '../../providers/acp/index.js';
import {codex} from '../../providers/codex/index.js';
import {createBridge} from '../../src/index.js';
import {brokenInstallIn} from '../../src/outcome/broken-install.js';
import {ProcessEnding} from '../../src/outcome/process-ending.js';
import {setUpModel} from '../rig/real-agents.js';

const NODE = `#!${process.execPath}\n`;

async function setUp() {
  const {model, cwd} = await setUpModel();
  const write = (path: string, text: string) => {
    const file = join(model.home, path);
    mkdirSync(dirname(file), {recursive: true});
    writeFileSync(file, text);
    chmodSync(file, 0o755);
    return file;
  };
  const messageOf = async (make, bin: string, env = {}) => {
    const provider = make({bin, env: {...model.env, ...env}, inheritEnv: false});
    const bridge = createBridge({providers: [provider], stateDir: false});
    onTestFinished(() => bridge.close());
    const {error} = await bridge.run({provider: provider.name, prompt: 'Go.', cwd});
    expect(error.code).toBe('AGENT_EXITED');
    return error.message.split(' Its last stderr lines')[0];
  };
  return {home: model.home, write, messageOf};
}

test.each([
  ['lacks a package', 'import "left-out";', "Cannot find package 'left-out'"],
  ['has a file that was cut short', 'function main() {', 'Unexpected end of input'],
])('an entry of npx that %s is named for removal', async (_, code, cause) => {
  const {home, write, messageOf} = await setUp();
  const message = await messageOf(acp, write('.npm/_npx/0a1b2c/node_modules/agent/index.mjs', NODE + code));
  expect(message).toContain(cause);
  expect(message).toContain(`Remove the folder ${join(home, '.npm/_npx/0a1b2c')},`);
});

test("Codex's launcher without its native package is named with the cure", async () => {
  const {home, messageOf} = await setUp();
  const copy = join(home, 'node_modules/@openai/codex');
  cpSync(fileURLToPath(new URL('../../node_modules/@openai/codex', import.meta.url)), copy, {recursive: true});
  const message = await messageOf(codex, join(copy, 'bin/codex.js'));
  expect(message).toMatch(/"Error: Missing optional dependency @openai\/codex-.*--include=optional/);
});

test('an interpreter that is not on PATH is named', async () => {
  const {home, write, messageOf} = await setUp();
  const message = await messageOf(acp, write('agent', '#!/usr/bin/env node\n'), {PATH: home});
  expect(message).toMatch(/node.*No such file.*Install that interpreter/);
});

test('a Node that lacks what the agent imports is named', async () => {
  const {write, messageOf} = await setUp();
  const message = await messageOf(acp, write('agent.mjs', `${NODE}import {future} from 'node:util';`));
  expect(message).toContain("export named 'future'");
  expect(message).toContain(`Node.js ${process.version} may be too old`);
});

test('an entry of npx is found in a path of Windows', () => {
  const stderr = "Error: Cannot find module 'C:\\Users\\A B\\npm-cache\\_npx\\0a1b\\node_modules\\x\\index.js'";
  expect(brokenInstallIn(stderr)).toContain('Remove the folder C:\\Users\\A B\\npm-cache\\_npx\\0a1b,');
});

test.each([
  ['an agent at its start', [{type: 'launch', token: 't'}], true],
  ['an agent at work', [{type: 'launch', token: 't'}, {type: 'started'}], false],
  ['a prepare command', [{type: 'launch', token: 't', isCommand: true}], false],
])('a missing module of %s is laid to the install only at a start', (_, facts, isBroken) => {
  const ending = new ProcessEnding();
  for (const fact of [...facts, {type: 'stderr', tail: "Error: Cannot find module 'x'"}]) ending.add({...fact, at: 0});
  const {error} = ending.explain({turn: 'failed', error: {code: 'AGENT_EXITED', message: ''}});
  expect(error.message.includes('install seems broken')).toBe(isBroken);
});
