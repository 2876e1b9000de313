/** @module-tag linux */
import {mkdirSync, symlinkSync} from 'node:fs';
import {join} from 'node:path';
import {execa} from 'execa';
import {expect, test} from 'vitest';
import {reviewScript} from '../../examples/review-loop/script.mjs';
import {claudeBin, codexBin, processesIn, setUpModel} from '../rig/real-agents.js';

test('killed and started again, the loop goes on without paying twice for a step', async () => {
  const script = reviewScript(2);
  const isSecondChange = ({api, userMessages}) => api === 'responses' && userMessages.join().includes('Round 2.');
  let holds = true;
  const {model, cwd} = await setUpModel({
    respond: request => {
      if (request.api === 'responses' && request.toolOutputs.length === 0) return {run: 'echo first > work'};
      if (!holds || !isSecondChange(request)) return script(request);
      return request.toolOutputs.length === 1 ? {run: 'echo second >> work'} : {hold: 'Half'};
    },
  });
  await execa('git', ['init', '-q'], {cwd, env: model.env, extendEnv: false});
  const bin = join(model.home, 'bin');
  mkdirSync(bin);
  symlinkSync(codexBin, join(bin, 'codex'));
  symlinkSync(claudeBin, join(bin, 'claude'));
  const options = {env: {...model.env, PATH: `${bin}:${model.env.PATH}`}, extendEnv: false, reject: false};
  const start = () =>
    execa(process.execPath, ['examples/review-loop/main.mjs', 'job', 'Improve it.', '--cwd', cwd], options);

  const first = start();
  await model.waitForRequest(request => isSecondChange(request) && request.toolOutputs.length === 2);
  first.kill('SIGKILL');
  await first;
  holds = false;
  const paidFor = model.requests.length;

  const {stdout, stderr} = await start();
  expect(stderr.split('\n')).toEqual([
    'job-1-write-1: completed (from the journal)',
    'job-1-review-1: completed (from the journal)',
    'job-2-write-1: HOST_LOST (from the journal)',
    'job-2-write-2: completed',
    'job-2-review-1: completed',
  ]);
  expect(JSON.parse(stdout)).toEqual({approved: true, rounds: 2, problems: []});
  for (const {userMessages} of model.requests.slice(paidFor))
    expect(userMessages.join()).toMatch(/Round 1\..*Round 2\./s);
  expect(model.requests.at(-1).userMessages.join()).toMatch(/\n\+first\n.*Round 2\..*\n first\n\+second\n/s);
  expect(processesIn(cwd)).toEqual([]);
});
