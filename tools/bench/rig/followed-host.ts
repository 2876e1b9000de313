// Hosts one flood that `follow` commands watch from its start. Arguments: deltas, followers that read, followers that do not.

import assert from 'node:assert/strict';
import {spawn} from 'node:child_process';
import {once} from 'node:events';
import {mkdtempSync, rmSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {text as readAll} from 'node:stream/consumers';
import {codex} from '../../../providers/codex/index.js';
import {Latch} from '../../../src/base/clock.js';
import {createBridge} from '../../../src/index.js';
import {CLI, ROOT} from '../../programs.js';
import {peaksOf} from './memory.js';

const [deltas = 0, readers = 0, idlers = 0] = process.argv.slice(2).map(Number);
const stateDir = mkdtempSync(join(tmpdir(), 'bridge-bench-'));
const agent = codex({bin: process.execPath, args: [join(ROOT, 'fixtures/wire/floods-deltas.mjs')]});
const watched = new Latch<boolean>();
const bridge = createBridge({providers: [agent], stateDir, authorize: () => watched.opened});
const call = bridge.start({provider: 'codex', prompt: String(deltas)});
await bridge.get(call.id);

// Counted by another program, so that reading costs this host nothing.
const followers = Array.from({length: readers + idlers}, (_, index) => {
  const line = `"$@" | { ${index < readers ? '' : 'read -r _ <&3;'} wc -c; }`;
  const args = ['-c', `exec 3<&0; ${line}`, 'sh', process.execPath, CLI, 'follow', call.id, '--state-dir', stateDir];
  return spawn('sh', args);
});
await Promise.all(followers.map(({stderr}) => once(stderr, 'data')));

const start = performance.now();
watched.open(true);
const {ok, text} = await call.outcome;
const seconds = (performance.now() - start) / 1000;
const peaks = peaksOf(stateDir);
for (const {stdin} of followers) stdin.end();
const counts = await Promise.all(followers.map(({stdout}) => readAll(stdout)));
await bridge.close();
rmSync(stateDir, {recursive: true, force: true});
assert(ok);
for (const count of counts) assert.equal(Number(count), text.length + 1);
console.log(JSON.stringify({perSecond: deltas / seconds, ...peaks}));
