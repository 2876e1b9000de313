/** @module-tag portable */
import {execa} from 'execa';
import {expect, test} from 'vitest';

test('impossible outcomes do not compile', async () => {
  const flags = ['--ignoreConfig', '--noEmit', '--strict', '--module', 'nodenext'];
  const {stdout, exitCode} = await execa('tsc', [...flags, 'test/outcome/impossible-outcomes.ts'], {
    preferLocal: true,
    reject: false,
  });
  expect({stdout, exitCode}).toEqual({stdout: '', exitCode: 0});
});
