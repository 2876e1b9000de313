// What 100 silent, sheltered calls cost the host. `npm run bench silence [seconds]`
import assert from 'node:assert/strict';
import {setTimeout as sleep} from 'node:timers/promises';
import {createBridge, type Provider} from '../../src/index.js';

const seconds = Number(process.argv[2] ?? 20);
const waitsForChild: Provider = {
  name: 'silent',
  supports: [],
  command: () => ({bin: 'sh', args: ['-c', 'read -r _; setsid sleep 3600 & echo {}; read -r _']}),
  connect: channel => ({
    start: () => channel.send({}),
    receive() {
      channel.report({type: 'started'});
      channel.report({type: 'tool-start', id: 'a', kind: 'shell', title: 'sleep'});
    },
  }),
};

// The default clocks tick every 15 s, but look only after ten minutes. These tick every second and look after ten.
const watchdog = {stallAfterMs: 10_000, stallGraceMs: 10_000};
const bridge = createBridge({providers: [waitsForChild], stateDir: false});
const calls = Array.from({length: 100}, () => bridge.start({provider: 'silent', prompt: 'x', watchdog}));
await sleep(12_000);
const before = process.cpuUsage();
await sleep(seconds * 1000);
const {user, system} = process.cpuUsage(before);
await bridge.close();
for (const call of calls) assert.equal((await call.outcome).turn, 'cancelled');

const msPerTick = (user + system) / 1000 / seconds;
console.log(`100 silent calls: ${msPerTick.toFixed(1)} ms of CPU a tick, over ${seconds} ticks`);
console.log(`That is ${(msPerTick / 150).toFixed(2)}% of a core at the default tick of 15 s`);
