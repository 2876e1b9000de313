/** @module-tag portable */
import {expect, test} from 'vitest';
import {fateOf, hostOf} from '../../src/process/host.js';
import {createSystem} from '../../src/process/system.js';

test('a host whose start could not be read is alive, unless a later process has its pid', async () => {
  const system = createSystem();
  const {platform} = system;
  const table = {...platform.table, read: () => Promise.reject(new Error('unreadable'))};
  const host = await hostOf(process.pid, {...system, platform: {...platform, table}}, 10_000);
  const {startedAt} = await hostOf(process.pid, system, 10_000);

  expect(host.startedAt).toBe(-1);
  expect(await fateOf(host, platform)).toBe('alive');
  expect(await fateOf({...host, startedBy: startedAt - 1}, platform)).toBe('dead');
  // As the first release stored it.
  expect(await fateOf({...host, startedBy: undefined}, platform)).toBe('alive');
});
