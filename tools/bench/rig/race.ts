import assert from 'node:assert/strict';
import {mkdirSync} from 'node:fs';
import {join} from 'node:path';
import {setTimeout as sleep} from 'node:timers/promises';
import {type Bridge, createBridge, type Provider} from '../../../src/index.js';
import type {AgentOptions} from '../../../src/provider.js';
import {startScriptedModel} from '../../../src/testing/index.js';
import {compare, printTarget} from './interleave.js';

export type Job = {bin: string; cwd: string; env: Record<string, string>; prompt: string};
/** Gives the answer. */
type Contender = (job: Job) => Promise<string>;
type Race = {
  provider(options: AgentOptions): Provider;
  bin: string;
  sdk: Contender;
  bare: Contender;
  /** Ample for the agent to start. */
  warmUpMs: number;
  rounds: number;
  /** The most that a call on a standby may take, as a share of the SDK's. */
  standbyShare: number;
  extraEnv?: Record<string, string>;
};

/**
 * One whole call of one agent: cold, on a standby, through the vendor's SDK and through a bare client.
 */
export async function race({provider, bin, sdk, bare, warmUpMs, rounds, standbyShare, extraEnv}: Race): Promise<void> {
  const model = await startScriptedModel();
  const task = {bin, cwd: join(model.home, 'project'), env: {...model.env, ...extraEnv}, prompt: 'SAY pong'};
  mkdirSync(task.cwd);
  const bridges: Bridge[] = [];

  function throughBridge(options?: AgentOptions): Contender {
    const agent = provider({bin, env: task.env, inheritEnv: false, ...options});
    const bridge = createBridge({providers: [agent], stateDir: join(model.home, 'state')});
    bridges.push(bridge);
    return async ({prompt, cwd}) => {
      const {ok, error, text, warnings} = await bridge.run({provider: agent.name, prompt, cwd});
      assert(ok, error?.message);
      assert.deepEqual(warnings, []);
      return text;
    };
  }
  const checked = (call: Contender) => async () => assert.equal(await call(task), 'pong');

  try {
    const contenders = {
      cold: checked(throughBridge()),
      'cold, new bridge': checked(async job => {
        const answer = await throughBridge()(job);
        await bridges.pop()?.close();
        return answer;
      }),
      standby: checked(throughBridge({standby: 1})),
      SDK: checked(sdk),
      'bare client': checked(bare),
    };
    // The next standby starts in this pause, and so in nobody's time.
    const medians = await compare(contenders, rounds, name => name === 'standby' && sleep(warmUpMs));
    printTarget('cold / bare client', medians.cold / medians['bare client'], {atMost: 1.1});
    printTarget('cold, new bridge / bare client', medians['cold, new bridge'] / medians['bare client'], {atMost: 1.15});
    printTarget('cold / SDK', medians.cold / medians.SDK, {atMost: 1});
    printTarget('standby / SDK', medians.standby / medians.SDK, {atMost: standbyShare});
  } finally {
    await Promise.all(bridges.map(bridge => bridge.close()));
    await model.close();
  }
}
