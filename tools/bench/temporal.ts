// What Temporal adds to a call of a stand-in agent, on a development server on this machine. `npm run bench temporal [rounds]`
import assert from 'node:assert/strict';
import {rmSync} from 'node:fs';
import {join} from 'node:path';
import {setTimeout as sleep} from 'node:timers/promises';
import {codex} from '../../providers/codex/index.js';
import {createBridge} from '../../src/index.js';
import {Fleet, startServer} from '../fleet.js';
import {processesWith} from '../machine.js';
import {ROOT} from '../programs.js';
import {compare, interleave, printSpread, printTarget} from './rig/interleave.js';

const rounds = Number(process.argv[2] ?? 20);
const server = await startServer();
const fleet = new Fleet(server);
const {home} = await fleet.add();
const agent = {
  bin: process.execPath,
  args: [join(ROOT, 'fixtures/temporal/agent.mjs')],
  env: {HOME: fleet.folder},
  inheritEnv: false,
};
const bridge = createBridge({providers: [codex(agent)], stateDir: join(fleet.folder, 'state')});

const reading = {provider: 'codex', prompt: 'say hi'};
const writing = {provider: 'codex', prompt: 'run echo a > a\nsay hi', permissions: 'full'} as const;
const direct = (request: typeof reading & {worktree?: boolean}) => async (): Promise<void> => {
  const {ok, id, changes} = await bridge.run({...request, cwd: join(home, 'clone')});
  assert(ok);
  if (changes) await bridge.diff(id).then(() => bridge.discard(id));
};
const through = (request: typeof reading) => async (): Promise<void> =>
  assert((await (await fleet.start(request)).result()).ok);
const agents = (): unknown[] =>
  processesWith(`FLEET=${fleet.taskQueue}`).filter(({command}) => command.endsWith('app-server'));

/** From the client's cancel until the agent has gone, at any moment between two heartbeats. */
async function cancel(): Promise<number> {
  const handle = await fleet.start({provider: 'codex', prompt: 'hold'});
  await sleep(1000 + Math.random() * 1000);
  assert.equal(agents().length, 1);
  const start = performance.now();
  await handle.cancel();
  while (agents().length > 0) await sleep(10);
  const ms = performance.now() - start;
  await assert.rejects(handle.result());
  return ms;
}

try {
  const calls = {
    'reads, direct': direct(reading),
    'reads, through Temporal': through(reading),
    'writes, direct': direct({...writing, worktree: true}),
    'writes, through Temporal': through(writing),
  };
  await compare(calls, rounds);
  const cancels = await interleave({cancel}, rounds);
  printSpread('Milliseconds from a cancel until the agent has gone', cancels);
  printTarget('the slowest cancel, ms', Math.max(...cancels.cancel), {atMost: 2000});
} finally {
  await Promise.all([bridge.close(), fleet.stop()]);
  await server.stop();
  rmSync(fleet.folder, {recursive: true, force: true, maxRetries: 10});
}
