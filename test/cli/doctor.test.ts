import {readdirSync} from 'node:fs';
import {resolve} from 'node:path';
import {execa} from 'execa';
import {expect, test} from 'vitest';
import {hasSandbox, works} from '../providers/claude-code/real-claude.js';
import {agentFlags, CLI, commandLine} from '../rig/command.js';
import {claudeBin, codexBin, setUpModel} from '../rig/real-agents.js';

test.each([
  ['codex', codexBin],
  ['claude-code', claudeBin],
])('finds the real %s ready, and spends no tokens', {tags: 'linux'}, async (name, bin) => {
  const {model} = await setUpModel();
  const {exitCode, stdout} = await commandLine(model.env)(['doctor', name, '--bin', bin, '--json']);
  expect(JSON.parse(stdout)).toMatchObject({
    agents: [{name, ok: true, path: bin, answers: true, loggedIn: true, version: expect.stringMatching(/^\d+\.\d+/)}],
    ranges: {ok: true},
  });
  expect(exitCode).toBe(0);
  expect(model.requests).toEqual([]);
});

test('says how to install an agent that is missing', async () => {
  const {exitCode, stdout} = await commandLine({PATH: '/nowhere'})(['doctor']);
  expect(stdout).toMatch(/✗ codex: not found\n.*npm i -g @openai\/codex.*✓ processes/s);
  expect(exitCode).toBe(1);
});

test('says when a program does not answer the handshake', async () => {
  const {exitCode, stdout} = await commandLine()(['doctor', 'codex', ...agentFlags('no-such-fixture')]);
  expect(stdout).toMatch(/✗ codex: does not answer.*exit code 1/s);
  expect(exitCode).toBe(1);
});

test.runIf(hasSandbox && works('unshare', '--user', 'true'))(
  'fails where no sandbox can start, names the cause, and spends no tokens',
  async () => {
    const {model, cwd} = await setUpModel();
    const env = {...model.env, PATH: `${resolve('node_modules/.bin')}:${model.env.PATH}`};
    const options = {cwd, env, extendEnv: false, reject: false};
    const {exitCode, stdout} = await execa('unshare', ['--user', process.execPath, CLI, 'doctor'], options);
    for (const name of ['codex', 'claude-code']) {
      expect(stdout).toMatch(new RegExp(`✗ ${name}: .*\\(supported\\).*its sandbox runs no command\\n.*\\n.*bwrap: `));
    }
    expect(exitCode).toBe(1);
    expect(model.requests).toEqual([]);
    expect(readdirSync(cwd)).toEqual([]);
  },
);
