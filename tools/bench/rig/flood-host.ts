// Hosts one flood, in a process of its own so that the peak memory is its own. Arguments: deltas, listener, state folder.

import assert from 'node:assert/strict';
import {join} from 'node:path';
import {setTimeout as sleep} from 'node:timers/promises';
import {codex} from '../../../providers/codex/index.js';
import {type Call, createBridge} from '../../../src/index.js';
import {ROOT} from '../../programs.js';
import {peaksOf} from './memory.js';

const [deltas = '', listener = '', stateDir = ''] = process.argv.slice(2);
const length = Number(deltas) * 'word '.length;
const listeners: Record<string, (call: Call) => unknown> = {
  async fast(call) {
    let heard = 0;
    call.on('event', event => {
      if (event.type === 'text') heard += event.text.length;
    });
    await call.outcome;
    assert.equal(heard, length);
  },
  async slow(call) {
    let heard = 0;
    for await (const event of call) {
      if (event.type === 'text') heard += event.text.length;
      await sleep(100);
    }
    assert.equal(heard, length);
  },
  absent() {},
};

const agent = codex({bin: process.execPath, args: [join(ROOT, 'fixtures/wire/floods-deltas.mjs')]});
const bridge = createBridge({providers: [agent], stateDir});
const call = bridge.start({provider: 'codex', prompt: deltas});
const start = performance.now();
const listening = listeners[listener]?.(call);
const {ok, error, text, warnings} = await call.outcome;
const seconds = (performance.now() - start) / 1000;
await listening;
const peaks = peaksOf(stateDir);
await bridge.close();
assert(ok, error?.message);
assert.deepEqual({length: text.length, warnings}, {length, warnings: []});
console.log(JSON.stringify({perSecond: Number(deltas) / seconds, ...peaks}));
