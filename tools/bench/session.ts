// A follow-up and a function's round trip in a living session, against the vendors' SDKs, and the memory of a long session.
// `npm run bench session [rounds] [turns]`

import assert from 'node:assert/strict';
import {execFileSync} from 'node:child_process';
import {join} from 'node:path';
import {setFlagsFromString} from 'node:v8';
import {runInNewContext} from 'node:vm';
import {claudeCode} from '../../providers/claude-code/index.js';
import {codex} from '../../providers/codex/index.js';
import {type AgentSession, createBridge, type Permissions} from '../../src/index.js';
import {startScriptedModel} from '../../src/testing/index.js';
import {claudeBin, codexBin, ROOT} from '../programs.js';
import {hidingPath} from './rig/bare-codex.js';
import {compare, interleave, printSpread, printTarget} from './rig/interleave.js';
import {CLAUDE_ENV, claudeSdkSession, codexSdkThread} from './rig/sdks.js';

const [rounds = 40, turns = 2000] = process.argv.slice(2).map(Number);
/** From the model's call of the function until it has the result. */
let roundTripMs = 0;
let calledAt = 0;
const model = await startScriptedModel({
  respond({tools, userMessages, toolOutputs}) {
    if (!userMessages.at(-1)?.endsWith('CALL')) return undefined;
    if (calledAt === 0) {
      calledAt = performance.now();
      return {tool: tools.find(name => name.endsWith('ping')) ?? '', input: {}};
    }
    [roundTripMs, calledAt] = [performance.now() - calledAt, 0];
    return {say: toolOutputs.at(-1) ?? ''};
  },
});
const [cwd, env] = [join(model.home, 'project'), {...model.env, ...CLAUDE_ENV}];
execFileSync('git', ['init', '-q', cwd]);
const standIn = {bin: process.execPath, args: [join(ROOT, 'fixtures/sessions/agent.mjs'), model.home]};
const providers = [
  codex({bin: codexBin, env, inheritEnv: false}),
  claudeCode({bin: claudeBin, env, inheritEnv: false}),
  {...codex({...standIn, env, inheritEnv: false}), name: 'stand-in'},
];
const bridge = createBridge({providers, stateDir: join(model.home, 'state')});
const unrecorded = createBridge({providers, stateDir: false});

type Talk = (prompt: string) => Promise<string>;
const asking = (talk: Talk, prompt: string) => async () => assert.equal(await talk(prompt), 'pong');
const saying = (talk: Talk) => asking(talk, 'SAY pong');
const talkOf =
  (session: AgentSession): Talk =>
  async prompt =>
    (await session.run({prompt})).text;

async function withClaude(): Promise<void> {
  const ping = (): string => 'pong';
  const tools = {ping: {description: 'Answers.', input: {type: 'object'}, run: ping}};
  const sdk = claudeSdkSession({bin: claudeBin, cwd, env}, ping);
  const session = talkOf(bridge.session({provider: 'claude-code', cwd, tools}));
  console.log('\nClaude Code');
  const noJournal = talkOf(unrecorded.session({provider: 'claude-code', cwd, tools}));
  const medians = await compare(
    {session: saying(session), 'no journal': saying(noJournal), SDK: saying(sdk.talk)},
    rounds,
  );
  printTarget('a follow-up / Claude Agent SDK', medians.session / medians.SDK, {atMost: 1.1});
  printTarget('the same with no journal', medians['no journal'] / medians.SDK, {atMost: 1.1});

  const calling = (talk: Talk) => () => asking(talk, 'CALL')().then(() => roundTripMs);
  const trips = await interleave({session: calling(session), SDK: calling(sdk.talk)}, rounds, 2);
  const trip = printSpread("Milliseconds of a function's round trip", trips);
  printTarget('a round trip / Claude Agent SDK', trip.session / trip.SDK, {atMost: 1.2});
  sdk.close();
}

async function withCodex(): Promise<void> {
  const at = (permissions: Permissions): Talk =>
    talkOf(bridge.session({provider: 'codex', cwd, permissions, changes: false}));
  const place = {bin: codexBin, cwd, env};
  const contenders = {
    session: saying(at('read-only')),
    'at full': saying(at('full')),
    SDK: saying(codexSdkThread(place)),
    'SDK, hiding': saying(codexSdkThread(place, hidingPath(':read-only'))),
  };
  console.log('\nCodex');
  const medians = await compare(contenders, rounds);
  printTarget('a follow-up / Codex SDK', medians.session / medians.SDK, {atMost: 0.35});
  printTarget('the same where both hide a path', medians.session / medians['SDK, hiding'], {atMost: 0.35});
  printTarget('the same where neither does', medians['at full'] / medians.SDK, {atMost: 0.35});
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
  await withClaude();
  await withCodex();
  await overManyTurns();
} finally {
  await Promise.all([bridge.close(), unrecorded.close()]);
  await model.close();
}
