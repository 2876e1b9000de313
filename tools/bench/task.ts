// A task of three rounds, from its prompt to its commit, against a script that only runs the same agents and git commands.
// `npm run bench task [rounds]`
import assert from 'node:assert/strict';
import {execFile} from 'node:child_process';
import {mkdtempSync, realpathSync} from 'node:fs';
import {join} from 'node:path';
import {pathToFileURL} from 'node:url';
import {promisify} from 'node:util';
import {claudeCode} from '../../providers/claude-code/index.js';
import {codex} from '../../providers/codex/index.js';
import {createBridge} from '../../src/index.js';
import {ANSWER_SCHEMA} from '../../src/outcome/findings.js';
import {startScriptedModel} from '../../src/testing/index.js';
import {claudeBin, codexBin, ROOT} from '../programs.js';
import {bareClaude} from './rig/bare-claude.js';
import {bareCodexTurn} from './rig/bare-codex.js';
import {compare, printTarget} from './rig/interleave.js';

const [{scriptFor}, {createProject}] = await Promise.all(
  ['script', 'project'].map(name => import(pathToFileURL(join(ROOT, `examples/demo/${name}.mjs`)).href)),
);
const model = await startScriptedModel({respond: scriptFor()});
const {env} = model;
// The bridge gives its own environment to git and to the check, which are to have the same as the script's.
for (const name of Object.keys(process.env)) delete process.env[name];
Object.assign(process.env, env);
const TASK = 'Fix the parser';
let cwd = '';

function newProject(): void {
  cwd = join(realpathSync(mkdtempSync(join(model.home, 'bench-'))), 'parser');
  createProject({cwd, env});
}

/** A new bridge each time, as in a command, so the start of its journal counts. */
async function withBridge(): Promise<void> {
  const scratch = {env, inheritEnv: false};
  const providers = [codex({bin: codexBin, ...scratch}), claudeCode({bin: claudeBin, ...scratch})];
  const bridge = createBridge({providers, stateDir: join(model.home, 'state')});
  const passing = {check: 'npm test', review: ['claude-code'], land: true};
  const outcome = await bridge.run({provider: 'codex', prompt: TASK, cwd, permissions: 'workspace-write', ...passing});
  await bridge.close();
  assert.deepEqual([outcome.error, outcome.rounds?.length], [undefined, 3]);
}

async function withScript(): Promise<void> {
  const copy = `${cwd}-copy`;
  const run = async (folder: string, file: string, ...args: string[]): Promise<string> =>
    (await promisify(execFile)(file, args, {cwd: folder, env})).stdout;
  const faultOfCheck = (): Promise<string | undefined> =>
    run(copy, 'sh', '-c', 'npm test').then(
      () => undefined,
      error => `The check of the work on this task has failed: ${error.stdout}`,
    );
  const faultOfReview = async (): Promise<string | undefined> => {
    await run(copy, 'git', 'add', '--all');
    const prompt = `Review this:\n${await run(copy, 'git', 'diff', '--cached')}`;
    const answer = await bareClaude({bin: claudeBin, cwd: copy, env, prompt}, ANSWER_SCHEMA);
    return JSON.parse(answer).findings.length > 0
      ? `A review of the work on this task has found: ${answer}`
      : undefined;
  };

  await run(cwd, 'git', 'worktree', 'add', '--detach', copy);
  let [rounds, threadId, prompt]: [number, string?, string?] = [0, undefined, TASK];
  for (; prompt !== undefined; rounds++) {
    ({threadId} = await bareCodexTurn({bin: codexBin, cwd: copy, env, prompt}, ':workspace', threadId));
    prompt = (await faultOfCheck()) ?? (await faultOfReview());
  }
  await run(copy, 'git', 'commit', '--message', TASK);
  await run(copy, 'git', 'rebase', 'main');
  assert.deepEqual([await faultOfCheck(), rounds], [undefined, 3]);
  await run(cwd, 'git', 'merge', '--ff-only', (await run(copy, 'git', 'rev-parse', 'HEAD')).trim());
  await run(cwd, 'git', 'worktree', 'remove', '--force', copy);
}

try {
  newProject();
  const contenders = {bridge: withBridge, 'bare script': withScript};
  const medians = await compare(contenders, Number(process.argv[2] ?? 10), newProject);
  printTarget('a task / bare script', medians.bridge / medians['bare script'], {atMost: 1.2});
} finally {
  await model.close();
}
