/** @module-tag linux */
import {delimiter, resolve} from 'node:path';
import {execa} from 'execa';
import {expect, test} from 'vitest';
import {processesIn, setUpModel} from '../rig/real-agents.js';

test.each(['codex', 'claude-code'])('the chat saves a note and lists it, with %s', async agent => {
  const {model, cwd} = await setUpModel();
  const env = {...model.env, PATH: [resolve('node_modules/.bin'), model.env.PATH].join(delimiter)};
  const input = 'TOOL mcp__host__save_note {"text": "milk"}\n\nTOOL mcp__host__list_notes {}\n';
  const args = [resolve('examples/chat/main.mjs'), agent];
  const {stdout} = await execa(process.execPath, args, {cwd, env, extendEnv: false, input});
  expect(stdout).toMatch(/Saved as note 1\..*\["milk"\]/s);
  expect(processesIn(cwd)).toEqual([]);
});
