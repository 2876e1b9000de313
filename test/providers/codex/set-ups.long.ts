/** @module-tag linux */
import {readdir, readFile, writeFile} from 'node:fs/promises';
import {dirname, join} from 'node:path';
import {expect, onTestFinished, test} from 'vitest';
import {codex} from '../../../providers/codex/index.js';
import {asData, createBridge} from '../../../src/index.js';
import {closedPort, untrustedServer} from '../../rig/broken-routes.js';
import {codexBin, setUpModel} from '../../rig/real-agents.js';
import {put, setUpCodex} from './real-codex.js';
import {testSetUps} from './set-ups.js';

testSetUps(() => codexBin);

test('a guard that was never reviewed gives a warning, and any other such hook none', async () => {
  const hook = (event: string) => `\n[[hooks.${event}]]\nhooks = [{type = "command", command = "exit 2"}]\n`;
  const {run} = await setUpCodex({configure: (_, config) => config + hook('PreToolUse') + hook('Stop')});
  const warnings = [expect.stringMatching(/skips a PreToolUse hook in .*config.toml.*\/hooks/)];
  expect(await run('RUN true', {permissions: 'full'})).toMatchObject({ok: true, warnings});
});

test('a wrong proxy or certificate ends the call with its cause, and an outage does not', async () => {
  const [dead, untrusted] = [await closedPort(), await untrustedServer()];
  async function start(address: string, variables = {}) {
    const {model, cwd} = await setUpModel();
    const file = join(model.env.CODEX_HOME, 'config.toml');
    const config = (await readFile(file, 'utf8')).replace(model.url, `https://${address}`);
    await put(file, `${config}request_max_retries = 0\n`);
    const provider = codex({bin: codexBin, env: {...model.env, ...variables}, inheritEnv: false});
    const facts = [];
    const bridge = createBridge({providers: [provider], stateDir: false, onFact: fact => facts.push(fact)});
    onTestFinished(() => bridge.close());
    return {facts, call: bridge.start({provider: 'codex', prompt: 'SAY never', cwd, permissions: 'full', retries: 1})};
  }
  const outage = await start(dead);
  const proxy = await start(untrusted, {HTTPS_PROXY: `http://me:hunter2@${dead}`});
  const authority = await start(untrusted);
  const failure = (words: RegExp) => ({
    code: 'TURN_FAILED',
    reason: 'connection',
    message: expect.stringMatching(words),
  });
  expect((await proxy.call.outcome).error).toEqual(failure(/proxy 127.*does not answer.*HTTPS_PROXY/));
  expect((await authority.call.outcome).error).toEqual(failure(/not trusted.*CODEX_CA_CERTIFICATE/));
  expect(proxy.facts.filter(({type}) => type === 'launch')).toHaveLength(1);
  expect(JSON.stringify(proxy.facts)).not.toContain('hunter2');
  // Beside the trials, the handshake under `full` looks nothing up.
  await expect.poll(() => outage.facts.filter(({type}) => type === 'looked-up').length, {timeout: 30_000}).toBe(2);
  outage.call.cancel();
  expect((await outage.call.outcome).turn).toBe('cancelled');
});

test('a picture that Codex cannot decode gives a warning', async () => {
  const {model, cwd, run} = await setUpCodex();
  const [good, bad] = [join(cwd, 'good.gif'), join(cwd, 'bad.gif')];
  const gif = Buffer.from('R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAICRAEAOw==', 'base64');
  await writeFile(good, gif);
  await writeFile(bad, Buffer.from(gif).fill(0x55, 19, gif.length - 2));
  const {warnings, sessionId} = await run('SAY Seen', {images: [good]});
  expect(warnings).toEqual([]);
  const second = await run('SAY Seen', {images: [good, bad], resume: sessionId});
  expect(JSON.stringify(model.requests[1].body).match(/"input_image"/g)).toHaveLength(2);
  expect(second.warnings).toEqual([expect.stringMatching(/could not decode 1 of .*bad.gif/)]);
});

test('data does not act in a standby, and one that is never used leaves no thread', async () => {
  const {model, cwd} = await setUpModel();
  await put(join(model.env.CODEX_HOME, 'skills/deploy/SKILL.md'), '---\nname: deploy\ndescription: A skill\n---\nBODY');
  const provider = codex({bin: codexBin, env: model.env, inheritEnv: false, standby: 1});
  let handshakes = 0;
  const connect = (channel, setup) => {
    const session = provider.connect(channel, setup);
    // The first standby is started for another folder.
    if (setup.cwd !== cwd) return session;
    const handshake = session.handshake.bind(session);
    return Object.assign(session, {handshake: () => handshake().then(() => handshakes++)});
  };
  const bridge = createBridge({providers: [{...provider, connect}], stateDir: false});
  onTestFinished(() => bridge.close());
  for (const ready of [2, 3]) {
    await bridge.run({provider: 'codex', prompt: `Review:\n${asData('$deploy')}`, cwd});
    await expect.poll(() => handshakes, {timeout: 30_000}).toBe(ready);
  }
  await bridge.close();
  expect(model.requests.map(({userMessages}) => userMessages.join().includes('BODY'))).toEqual([false, false]);
  const files = (await readdir(model.env.CODEX_HOME, {recursive: true})).filter(file => file.includes('rollout-'));
  expect(files.map(dirname)).toEqual(['archived_sessions', 'archived_sessions']);
});
