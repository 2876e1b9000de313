import {execa} from 'execa';
import {expect, onTestFinished, test} from 'vitest';
import {claudeCode} from '../../providers/claude-code/index.js';
import {codex} from '../../providers/codex/index.js';
import {createBridge} from '../../src/index.js';
import {readRecording} from '../../src/replay/recording.js';
import {playRecording} from '../../src/testing/index.js';
import {scratchFolder} from '../rig/command.js';
import {recorded} from '../rig/recorded.js';

test.each([
  'codex-tool',
  'codex-refused',
  'codex-cancelled',
  'claude-code-tool',
  'claude-code-denied',
  'claude-code-cancelled',
])('%s, played over pipes to a new host, ends as it did', async name => {
  const {request, outcome} = readRecording(recorded(name));
  const provider = (request.protocol === 'codex' ? codex : claudeCode)(playRecording(recorded(name)));
  const bridge = createBridge({providers: [provider], stateDir: false});
  onTestFinished(() => bridge.close());
  const {permissions} = request.setup;
  const call = bridge.start({provider: provider.name, prompt: 'Other words', cwd: scratchFolder(), permissions});
  call.on('event', event => void (outcome.turn === 'cancelled' && event.type === 'text' && call.cancel()));
  const {turn, text, sessionId, denials} = outcome;
  expect(await call.outcome).toMatchObject({turn, text, sessionId, denials, process: {range: 'empty'}});
});

test("a host's own ids are answered, and a request that was never recorded is refused", async () => {
  const {bin, args} = playRecording(recorded('codex-tool'));
  const input = '{"id":"a","method":"other"}\n{"id":"b","method":"initialize"}\n';
  const {stdout} = await execa(bin, args, {input, lines: true});
  expect(stdout.slice(0, 2).map(line => JSON.parse(line))).toMatchObject([
    {id: 'a', error: {code: -32601}},
    {id: 'b', result: {}},
  ]);
});
