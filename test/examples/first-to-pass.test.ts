/** @module-tag linux */
import {readFileSync} from 'node:fs';
import {delimiter, join, resolve} from 'node:path';
import {execa} from 'execa';
import {expect, test} from 'vitest';
import {setUpBoth} from '../providers/both/both-agents.js';

test('the changes of the agent that passes are applied, and no worktree is left', async () => {
  const steps = {
    responses: [{run: 'echo wrong > answer'}],
    messages: [{tool: 'Write', input: {file_path: 'answer', content: 'right'}}],
  };
  const {model, cwd, git} = await setUpBoth({respond: ({api}) => steps[api].shift() ?? {say: 'Done.'}});
  const env = {...model.env, PATH: [resolve('node_modules/.bin'), model.env.PATH].join(delimiter)};
  const args = ['examples/first-to-pass/main.mjs', 'Answer.', '--check', 'grep right answer', '--cwd', cwd];
  const {stdout, stderr} = await execa(process.execPath, args, {env, extendEnv: false, reject: false});
  expect(stdout, stderr).toBe('Applied the changes of claude-code: answer');
  expect(stderr).toMatch(/^codex: (?:CANCELLED|CHECK_FAILED)/m);
  expect([readFileSync(join(cwd, 'answer'), 'utf8'), git('worktree', 'list').split('\n').length]).toEqual(['right', 1]);
});
