/** @module-tag linux */
import {expect, onTestFinished, test} from 'vitest';
import {claudeCode} from '../../providers/claude-code/index.js';
import {codex} from '../../providers/codex/index.js';
import {createBridge} from '../../src/index.js';
import {liveIn} from '../../tools/lived-in.js';
import {claudeBin, codexBin, processesIn, setUpModel} from '../rig/real-agents.js';

/** As each vendor refuses a subscriber. */
const REFUSALS = {
  codex: reset => ({
    error: {type: 'usage_limit_reached', resets_at: reset},
    headers: {'x-codex-primary-used-percent': '100', 'x-codex-primary-reset-at': String(reset)},
  }),
  'claude-code': reset => ({
    headers: {
      'anthropic-ratelimit-unified-status': 'rejected',
      'anthropic-ratelimit-unified-representative-claim': 'five_hour',
      'anthropic-ratelimit-unified-reset': String(reset),
    },
  }),
};

test.each(Object.keys(REFUSALS))(
  'at most `jobs` calls of %s run into a limit, and all finish in their sessions',
  async provider => {
    let [served, reset] = [0, 0];
    const refused = [];
    const {model, cwd} = await setUpModel({
      respond({userMessages, toolOutputs}) {
        const [task] = /Task \d/.exec(userMessages.join()) ?? [];
        if (served === 3) reset ||= Math.ceil(Date.now() / 1000) + 5;
        if (Date.now() < reset * 1000) return refused.push(task) && {status: 429, ...REFUSALS[provider](reset)};
        served++;
        return toolOutputs.length === 0 ? {run: `echo ${task} >> log`} : {say: task};
      },
    });
    await liveIn(model, ['SessionStart']);
    const subscriber = {ANTHROPIC_API_KEY: undefined, CLAUDE_CODE_OAUTH_TOKEN: 'scripted'};
    const providers = [
      codex({bin: codexBin, env: model.env, inheritEnv: false}),
      claudeCode({bin: claudeBin, env: {...model.env, ...subscriber}, inheritEnv: false}),
    ];
    const bridge = createBridge({providers, stateDir: `${model.home}/state`});
    onTestFinished(() => bridge.close());
    const prompts = [1, 2, 3, 4, 5].map(number => `Task ${number}`);
    const outcomes = await Promise.all(
      bridge.each(prompts, {provider, cwd, permissions: 'workspace-write'}).map(call => call.outcome),
    );
    expect(outcomes.map(({text, error}) => error ?? text)).toEqual(prompts);
    expect([1, 2]).toContain(refused.length);
    expect([served, processesIn(cwd)]).toEqual([10, []]);
  },
);
