/** @module-tag portable */
import {expect, test} from 'vitest';
import {Backlog} from '../../src/store/backlog.js';

test('a journal that is far behind is told once that text is missing, and still gets the ending', () => {
  const backlog = new Backlog();
  // As if that much were waiting.
  backlog.bytes = 128 * 1024 * 1024;
  backlog.add([{type: 'text', at: 1, text: 'kept'}]);
  backlog.cut();
  backlog.add([{type: 'text', at: 2, text: 'dropped'}]);
  backlog.add([
    {type: 'text', at: 3, text: 'dropped'},
    {type: 'completed', at: 4},
  ]);
  backlog.cut();
  expect(backlog.head.rows.flatMap(row => JSON.parse(String(row)))).toEqual([
    {type: 'text', at: 1, text: 'kept'},
    {type: 'caveat', at: 2, message: expect.stringContaining('128 MiB behind')},
    {type: 'completed', at: 4},
  ]);
});
