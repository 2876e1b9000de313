import {writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {expect, test} from 'vitest';
import {readUnreported} from '../../../providers/codex/session-file.js';
import {scratchFolder} from '../../rig/command.js';

const REFUSAL = 'touch: cannot touch "a": Read-only file system';
const NO_START = 'bwrap: setting up uid map: Permission denied';
const SCRIPT = 'text(await tools.exec_command({cmd: "touch a"}))';

const direct = (id, code, output) => [
  {call_id: id, name: 'exec_command', arguments: '{"cmd": "touch a"}'},
  {
    call_id: id,
    output: `Chunk ID: 1\nWall time: 0 seconds\nProcess exited with code ${code}\nOriginal token count: 1\nOutput:\n${output}`,
  },
];
const scripted = (call, status, text = '') => {
  const id = call.name;
  return [
    {call_id: id, ...call},
    {call_id: id, output: [{text: `${status}\nOutput:\n`}, {text}]},
  ];
};
const exec = (text, status = 'Script completed', input = SCRIPT) => scripted({name: 'exec', input}, status, text);
const wait = text => scripted({name: 'wait', arguments: '{"cell_id": "7"}'}, 'Script completed', text);
const RUNNING = 'Script running with cell ID 7';

function read(records) {
  const line = payload => JSON.stringify({type: 'response_item', payload});
  const path = join(scratchFolder(), 'session.jsonl');
  writeFileSync(
    path,
    [...direct('old', 1, REFUSAL).map(line), '{"turn_id": "our-turn"}', ...records.map(line), '{"call_id": "ha'].join(
      '\n',
    ),
  );
  return readUnreported(path, 'our-turn', {hasItem: id => id === 'shown', hasComplaint: text => text.includes('log')});
}

test.each([
  ['a command', direct('a', 1, REFUSAL), REFUSAL],
  ['a sandbox that did not start', direct('a', 1, NO_START), NO_START],
  ["a script that prints a command's output", exec(`Working\n${REFUSAL}\n`), REFUSAL],
  ['a script that prints whole results', exec(JSON.stringify([{exit_code: 1, output: `${NO_START}\n`}])), NO_START],
  ['a script that was waited for', [...exec('', RUNNING), ...wait(REFUSAL)], REFUSAL],
])("finds the refusal in %s, and none of an earlier turn's", async (_, records, output) => {
  expect(await read(records)).toMatchObject({commands: [{command: 'touch a', output}], scripts: []});
});

test.each([
  ['a command that had an item', direct('shown', 1, REFUSAL)],
  ['a command that succeeded', direct('a', 0, REFUSAL)],
  ['a line that an item had', exec('log: Read-only file system')],
  ['a script that ran no command', exec(REFUSAL, 'Script completed', 'text(await tools.mcp__docs__read())')],
])('finds nothing in %s', async (_, records) => {
  expect(await read(records)).toEqual({commands: [], scripts: []});
});

test('finds a script that was never waited for', async () => {
  expect((await read(exec('', RUNNING))).scripts).toEqual([SCRIPT]);
});
