// What the two snapshots cost, against `git status`, and what they add to a call. `npm run bench snapshot [rounds]`

import assert from 'node:assert/strict';
import {execFile, execFileSync} from 'node:child_process';
import {appendFileSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {setTimeout as sleep} from 'node:timers/promises';
import {promisify} from 'node:util';
import {codex} from '../../providers/codex/index.js';
import {bridgeOf} from '../../src/bridge/bridge.js';
import {Host} from '../../src/bridge/host.js';
import type {CallRequest} from '../../src/index.js';
import {startScriptedModel} from '../../src/testing/index.js';
import {codexBin} from '../programs.js';
import {compare, interleave, printSpread, printTarget} from './rig/interleave.js';

const rounds = Number(process.argv[2] ?? 20);
const model = await startScriptedModel();
const scratch = realpathSync(mkdtempSync(join(model.home, 'bench-')));
const providers = [codex({bin: codexBin, env: model.env, inheritEnv: false})];
const host = new Host({providers, stateDir: join(scratch, 'state')});
const bridge = bridgeOf(host);
// As a call asks: through the journal's process.
const {workspaces} = host.stored('The benchmark');
// Its pipes do not keep this process alive.
const alive = setInterval(() => {}, 1000);
const env = {PATH: process.env.PATH, HOME: model.home};

/** Twenty files a folder, ten with uncommitted work, and ten that are ignored. */
async function repositoryOf(count: number): Promise<{root: string; edit(from: number): void}> {
  const root = join(scratch, String(count));
  const fileAt = (index: number): string =>
    join(root, `p${Math.floor(index / 1000)}`, `d${Math.floor(index / 20)}`, `${index}.ts`);
  for (let index = 0; index < count; index++) {
    if (index % 20 === 0) mkdirSync(join(fileAt(index), '..'), {recursive: true});
    writeFileSync(fileAt(index), `export const value = ${index};\n`.repeat(30));
  }
  writeFileSync(join(root, '.gitignore'), '*.env\n');
  for (let index = 0; index < 10; index++) writeFileSync(`${fileAt(index * 20)}.env`, 'KEY=value\n');
  // Git reads a file again that is as young as its index.
  await sleep(2100);
  const script =
    'git init -q; git add -A; git -c gc.auto=0 -c user.name=b -c user.email=b@example.invalid commit -qm Files';
  execFileSync('sh', ['-ec', script], {cwd: root, env});
  const edit = (from: number): void => {
    for (let index = from; index < from + 10; index++) appendFileSync(fileAt(index), '// more\n');
  };
  edit(0);
  return {root, edit};
}

async function timed(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

try {
  for (const count of [5000, 50_000]) {
    const {root, edit} = await repositoryOf(count);
    const status = (): Promise<unknown> => promisify(execFile)('git', ['status', '--porcelain'], {env, cwd: root});
    let serial = 0;
    const snapshots = async (isEdited: boolean): Promise<{first: number; second: number}> => {
      const id = `${count}-${serial++}`;
      const first = await timed(() => workspaces.begin(id, root, false, {stage: 'agent', round: 1}));
      if (isEdited) edit(100);
      const second = await timed(async () =>
        assert.equal((await workspaces.close(id, {hasRun: true})).changes?.files.length, isEdited ? 10 : 0),
      );
      // For the deleting that nobody waits for.
      await sleep(30);
      if (isEdited) execFileSync('git', ['checkout', '-q', 'p0/d5'], {cwd: root, env});
      return {first, second};
    };
    const samples = await interleave(
      {
        status: async () => ({first: await timed(status), second: 0}),
        same: () => snapshots(false),
        edited: () => snapshots(true),
      },
      rounds,
      2,
    );
    const medians = printSpread(`${count} files: milliseconds, over ${rounds} interleaved rounds`, {
      'git status': samples.status.map(({first}) => first),
      'first snapshot': samples.same.map(({first}) => first),
      'second, no change': samples.same.map(({second}) => second),
      'second, ten edits': samples.edited.map(({second}) => second),
    });
    for (const [name, ms] of Object.entries(medians).slice(1))
      printTarget(`${name} / git status`, ms / medians['git status'], {atMost: 2});

    const untilStarted = (more: Partial<CallRequest>) => async (): Promise<number> => {
      const {timings, warnings} = await bridge.run({
        provider: 'codex',
        prompt: 'SAY hi',
        cwd: root,
        permissions: 'workspace-write',
        ...more,
      });
      assert.deepEqual(warnings, []);
      return timings.startupMs ?? Number.NaN;
    };
    const starts = await interleave({with: untilStarted({}), without: untilStarted({changes: false})}, rounds, 2);
    const start = printSpread('Milliseconds until Codex has accepted the turn, with and without snapshots', starts);
    printTarget('delay of the prompt / first snapshot', (start.with - start.without) / medians['first snapshot'], {
      below: 1,
    });
    await compare(
      {
        'read-only': untilStarted({permissions: 'read-only'}),
        'read-only, no changes': untilStarted({permissions: 'read-only', changes: false}),
      },
      rounds,
    );
  }
} finally {
  clearInterval(alive);
  await bridge.close();
  rmSync(scratch, {recursive: true, force: true});
  await model.close();
}
