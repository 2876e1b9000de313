// Detaches calls (50, or the number given), kills a random third of the workers, and checks what remains. Needs procfs.

import assert from 'node:assert/strict';
import {mkdtempSync, rmSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {setTimeout as sleep} from 'node:timers/promises';
import {codex} from '../../providers/codex/index.js';
import {createBridge, type Outcome} from '../../src/index.js';
import {processesWith} from '../machine.js';
import {ROOT} from '../programs.js';

const count = Number(process.argv[2] ?? 50);
const stateDir = mkdtempSync(join(tmpdir(), 'bridge-'));
// Workers, guardians and agents all inherit it.
process.env.CHECK_DETACHED = stateDir;
const agent = join(ROOT, 'fixtures/background/steerable.mjs');
const bridge = createBridge({providers: [codex({bin: process.execPath, args: [agent]})], stateDir});

const doomed = new Set<number>();
while (doomed.size < Math.round(count / 3)) doomed.add(Math.floor(Math.random() * count));

async function launch(index: number): Promise<string> {
  const request = {provider: 'codex', prompt: 'hold', timeoutMs: 300_000};
  // A doomed worker dies at any stage: loading, starting its agent, or in mid-turn.
  const {id} = await bridge.detach(request, {
    handoffMs: doomed.has(index) ? 1 + Math.floor(Math.random() * 2000) : 60_000,
  });
  if (doomed.has(index)) {
    const call = await bridge.get(id);
    assert(call && 'hostPid' in call, 'A doomed call ended by itself.');
    process.kill(call.hostPid, 'SIGKILL');
  }
  return id;
}

const ids: string[] = [];
while (ids.length < count) {
  const batch = Array.from({length: Math.min(5, count - ids.length)}, (_, offset) => launch(ids.length + offset));
  ids.push(...(await Promise.all(batch)));
}
await Promise.all(ids.map((id, index) => doomed.has(index) || bridge.steer(id, id)));
const waited = await Promise.all(ids.map(id => bridge.wait(id, {forMs: 60_000})));
const outcomes = waited.map((call): Partial<Outcome> => ('kind' in call ? call : {}));
const listed = await bridge.list({limit: count});
await bridge.close();

const left = (): unknown[] => processesWith(`CHECK_DETACHED=${stateDir}`);
for (let polls = 0; polls < 200 && left().length > 0; polls++) await sleep(100);
const found = {
  completed: outcomes.filter(({ok, text}, index) => ok && text === ids[index]).length,
  lost: outcomes.filter(({kind, error}) => kind === 'result' && error?.code === 'HOST_LOST').length,
  unsettled: listed.filter(({state}) => state !== 'settled').length,
  processesLeft: left().length,
};
console.log(JSON.stringify(found));
assert.deepEqual(found, {completed: count - doomed.size, lost: doomed.size, unsettled: 0, processesLeft: 0});
rmSync(stateDir, {recursive: true});
