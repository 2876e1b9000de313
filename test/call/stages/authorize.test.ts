import {writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {expect, test, vi} from 'vitest';
import {PATIENCE} from '../../rig/processes.js';
import {site} from '../../rig/site.js';

test.each([
  ['false', () => false],
  ['nothing', async () => {}],
  ['an error', () => Promise.reject(new Error('No budget.'))],
])('a hook that gives %s launches nothing', async (_name, authorize) => {
  const {bridge, request, lines, attempts} = site();
  for (const prepare of [undefined, 'echo ran >> runs']) {
    const {error} = await bridge({authorize}).run(request({prepare, retries: 1}));
    expect(error).toMatchObject({code: 'CANCELLED', reason: 'refused'});
  }
  expect([lines('runs'), attempts()]).toEqual([[], []]);
});

test('a hook that never answers is ended by the deadline, and told so', async () => {
  const {bridge, request} = site();
  const authorize = vi.fn(_ => new Promise(() => {}));
  expect(await bridge({authorize, stateDir: false}).run(request({timeoutMs: 500}))).toMatchObject({kind: 'timeout'});
  expect(authorize.mock.calls[0][0].signal.aborted).toBe(true);
});

test('in a pause a running prepare finishes, and after a cancel permission launches nothing', async () => {
  const {bridge, request, pid, cwd, sql} = site();
  let isPaused = false;
  const waiting = [];
  const authorize = () => !isPaused || new Promise(resolve => waiting.push(resolve));
  const prepare = 'echo $$ > pid; until [ -e go ]; do sleep 0.05; done';
  const call = bridge({authorize}).start(request({prepare, retries: 1}));
  await pid();
  isPaused = true;
  writeFileSync(join(cwd, 'go'), '');
  await vi.waitFor(() => expect(waiting).toHaveLength(1), PATIENCE);
  expect(sql('SELECT state FROM preparations')).toEqual([{state: 'ready'}]);
  waiting[0](true);
  call.cancel();
  expect(await call.outcome).toMatchObject({turn: 'cancelled', attempts: []});
});

test('a queued call is asked about when its turn comes, not when it is made', async () => {
  const {bridge, request} = site();
  let isAllowed = true;
  const shared = bridge({authorize: () => isAllowed, maxConcurrent: 1, stateDir: false});
  const [first, second] = [shared.start(request()), shared.start(request())];
  first.on('event', ({type}) => {
    if (type === 'text') isAllowed = false;
  });
  expect(await first.outcome).toMatchObject({ok: true});
  expect(await second.outcome).toMatchObject({error: {reason: 'refused'}});
});
