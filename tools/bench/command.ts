// The whole `run` command on Codex, from the start of Node to its exit. `npm run bench command [rounds]`
import assert from 'node:assert/strict';
import {execFile, execFileSync} from 'node:child_process';
import {mkdirSync} from 'node:fs';
import {join} from 'node:path';
import {promisify} from 'node:util';
import {startScriptedModel} from '../../src/testing/index.js';
import {liveIn} from '../lived-in.js';
import {acpx, node22} from '../other-versions.js';
import {CLI, codexAcp, codexBin} from '../programs.js';
import {compare, printTarget} from './rig/interleave.js';

// acpx needs it.
const node = node22();
const model = await startScriptedModel();
const cwd = join(model.home, 'project');
mkdirSync(cwd);
const env = {...model.env, CODEX_PATH: codexBin};
const prompt = 'SAY pong';
const rounds = Number(process.argv[2] ?? 12);

function script(node: string, ...args: string[]): () => Promise<void> {
  return async () => {
    const running = promisify(execFile)(node, args, {cwd, env});
    running.child.stdin?.end();
    assert.match((await running).stdout, /pong\s*$/);
  };
}

function pairOn(node: string): Record<'run codex' | 'bare script', () => Promise<void>> {
  return {
    'run codex': script(node, CLI, 'run', 'codex', prompt, '--bin', codexBin),
    'bare script': script(node, join(import.meta.dirname, 'rig/bare-script.js'), codexBin, prompt),
  };
}

try {
  const own = await compare(pairOn(process.execPath), rounds);
  printTarget('run codex / bare script', own['run codex'] / own['bare script'], {atMost: 1.3});

  console.log(`All on Node ${execFileSync(node, ['--version'], {encoding: 'utf8'}).trim()}`);
  const adapter = [node, codexAcp].map(path => JSON.stringify(path)).join(' ');
  const contenders = {
    ...pairOn(node),
    // acpx reaches Codex only through this adapter, so the bridge is timed through it too.
    'run acp': script(node, CLI, 'run', 'acp', prompt, '--bin', node, '--arg', codexAcp),
    acpx: script(node, acpx(), '--agent', adapter, '--format', 'quiet', 'exec', prompt),
  };
  const medians = await compare(contenders, rounds);
  printTarget('run codex / bare script', medians['run codex'] / medians['bare script'], {atMost: 1.3});
  printTarget('run codex / acpx', medians['run codex'] / medians.acpx, {below: 1});
  printTarget('run acp / acpx', medians['run acp'] / medians.acpx, {below: 1});

  console.log('\nIn a lived-in home');
  await liveIn(model, ['SessionStart']);
  const livedIn = await compare({'run acp': contenders['run acp'], acpx: contenders.acpx}, rounds);
  printTarget('run acp / acpx', livedIn['run acp'] / livedIn.acpx, {below: 1});
} finally {
  await model.close();
}
