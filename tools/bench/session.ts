// A follow-up and a function's round trip in a living session, against the vendors' SDKs, and the memory of a long session.
// `npm run bench session [rounds] [turns]`

import assert from 'node:assert/strict';
import {mkdirSync} from 'node:fs';
import {join} from 'node:path';
import {setFlagsFromString} from 'node:v8';
import {runInNewContext} from 'node:vm';
import {claudeCode} from '../../providers/claude-code/index.js';
import {codex} from '../../providers/codex/index.js';
import {type AgentSession, createBridge} from '../../src/index.js';
import {startScriptedModel} from '../../src/testing/index.js';
import {claudeBin, codexBin, ROOT} from '../programs.js';
import {compare, printTarget} from './rig/interleave.js';
import {CLAUDE_ENV, claudeSdkSession, codexSdkThread} from './rig/sdks.js';

const [rounds = 40, turns = 2000] = process.argv.slice(2).map(Number);
const model = await startScriptedModel({
  respond: ({tools, userMessages, toolOutputs}) =>
    userMessages.at(-1)?.endsWith('CALL') && toolOutputs.length === 0
      ? {tool: tools.find(name => name.endsWith('ping')) ?? '', input: {}}
      : undefined,
});
const [cwd, env] = [join(model.home, 'project'), {...model.env, ...CLAUDE_ENV}];
mkdirSync(cwd);
const standIn = {bin: process.execPath, args: [join(ROOT, 'fixtures/sessions/agent.mjs'), model.home]};
const bridge = createBridge({
  providers: [
    codex({bin: codexBin, env, inheritEnv: false}),
    claudeCode({bin: claudeBin, env, inheritEnv: false}),
    {...codex({...standIn, env, inheritEnv: false}), name: 'stand-in'},
  ],
  stateDir: join(model.home, 'state'),
});

type Talk = (prompt: string) => Promise<string>;
const asking = (talk: Talk, prompt: string) => async () => assert.equal(await talk(prompt), 'pong');
const talkOf =
  (session: AgentSession): Talk =>
  async prompt =>
    (await session.run({prompt})).text;

async function withClaude(prompt: string, what: string, atMost: number): Promise<void> {
  const ping = (): string => 'pong';
  const tools = prompt === 'CALL' ? {ping: {description: 'Answers.', input: {type: 'object'}, run: ping}} : undefined;
  const session = bridge.session({provider: 'claude-code', cwd, tools});
  const sdk = claudeSdkSession({bin: claudeBin, cwd, env}, tools && ping);
  console.log(`\nClaude Code, ${what}`);
  const medians = await compare({session: asking(talkOf(session), prompt), SDK: asking(sdk.talk, prompt)}, rounds);
  printTarget(`${what} / Claude Agent SDK`, medians.session / medians.SDK, {atMost});
  sdk.close();
  await session.close();
}

async function withCodex(): Promise<void> {
  const session = bridge.session({provider: 'codex', cwd});
  const sdk = codexSdkThread({bin: codexBin, cwd, env});
  console.log('\nCodex, a follow-up');
  const medians = await compare({session: asking(talkOf(session), 'SAY pong'), SDK: asking(sdk, 'SAY pong')}, rounds);
  printTarget('a follow-up / Codex SDK', medians.session / medians.SDK, {atMost: 0.35});
  await session.close();
}

/** With a stand-in, since a real agent sends its whole history in each turn, to a model that runs in this process. */
async function overManyTurns(): Promise<void> {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc');
  const ask = asking(talkOf(bridge.session({provider: 'stand-in', cwd})), 'pong');
  const heapMb: Record<string, number> = {};
  for (let turn = 1; turn <= turns; turn++) {
    await ask();
    if (turn % (turns / 4) > 0) continue;
    collect();
    heapMb[turn] = Number((process.memoryUsage().heapUsed / 1e6).toFixed(1));
  }
  console.log('\nMegabytes of heap, by turn');
  console.table(heapMb);
  printTarget('the last / the first', Number(heapMb[turns]) / Number(heapMb[turns / 4]), {atMost: 1.05});
}

try {
  await withClaude('SAY pong', 'a follow-up', 1.1);
  await withClaude('CALL', 'a turn with a function', 1.2);
  await withCodex();
  await overManyTurns();
} finally {
  await bridge.close();
  await model.close();
}
