import {linkSync} from 'node:fs';
import {expect, test, vi} from 'vitest';
import {scratchFolder} from '../rig/command.js';

vi.mock('node:fs', async original => {
  const fs = await original<typeof import('node:fs')>();
  return {...fs, linkSync: vi.fn(fs.linkSync)};
});

test('two processes that settle one call may keep the same content at the same moment', async () => {
  // An earlier test file of this worker may have loaded it with the real function.
  vi.resetModules();
  const {Contents} = await import('../../src/workspace/contents.js');
  const folder = scratchFolder();
  const [one, other] = [new Contents(folder), new Contents(folder)];
  const [hash] = await Promise.all([one, other].map(each => each.add([Buffer.from('work')])));
  const changes = [{path: 'a', after: {kind: 'file', hash}}];
  vi.mocked(linkSync).mockImplementationOnce((from, to) => {
    other.secure(changes);
    linkSync(from, to);
  });
  one.secure(changes);
  expect([linkSync.mock.calls.length, new Contents(folder).bytesOf(changes[0].after).toString()]).toEqual([3, 'work']);
});
