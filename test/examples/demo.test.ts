/** @module-tag linux */
import {execa} from 'execa';
import {expect, test} from 'vitest';

test('npm start takes a task through a failed check, a finding and a conflict to its commit', async () => {
  const {all} = await execa(process.execPath, ['examples/demo/main.mjs'], {all: true});
  expect(all).toMatch(/ -w .*exit code 1.*1 blocking finding.*conflict with main.*landed: main/s);
  expect(all).toMatch(/ Fix the parser\n\w+ Drop the last line end\n\w+ Add a parser$/);
  expect(all).not.toContain('warning');
});
