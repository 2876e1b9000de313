import {randomUUID} from 'node:crypto';
import {existsSync} from 'node:fs';
import {join} from 'node:path';
import {expect, test} from 'vitest';
import {codex} from '../../../providers/codex/index.js';
import {createBridge} from '../../../src/index.js';
import {codexBin} from '../../rig/real-agents.js';
import {escalate, setUpCodex} from './real-codex.js';

test('resumes in a new process with the history, and counts the usage of that call alone', async () => {
  const {model, run} = await setUpCodex();
  const {sessionId} = await run('SAY first');
  expect(await run('SAY second', {resume: sessionId})).toMatchObject({
    ok: true,
    text: 'second',
    sessionId,
    usage: {inputTokens: 11, outputTokens: 7},
  });
  expect(model.requests.at(-1).userMessages).toContain('SAY first');
});

test.each(['timeout', 'kill'])('resumes after a %s', async ending => {
  const {model, start, run} = await setUpCodex();
  const patience = new AbortController();
  const {call, seen} = start('HOLD half', {signal: patience.signal});
  await seen({type: 'text'});
  if (ending === 'kill') process.kill((await seen({type: 'started'})).pid, 'SIGKILL');
  else patience.abort(new DOMException('Out of time', 'TimeoutError'));
  const {sessionId, error} = await call.outcome;
  expect(error.code).toBe(ending === 'kill' ? 'AGENT_EXITED' : 'TOOL_TIMEOUT');
  expect(await run('SAY again', {resume: sessionId})).toMatchObject({ok: true, text: 'again', sessionId});
  expect(model.requests.at(-1).userMessages).toContain('HOLD half');
});

test.each([
  ['unknown', randomUUID()],
  ['malformed', 'no such session'],
])('reports an %s session as SESSION_NOT_FOUND', async (_, resume) => {
  const {model, run} = await setUpCodex();
  expect(await run('SAY never', {resume})).toMatchObject({error: {code: 'SESSION_NOT_FOUND'}});
  expect(model.requests).toEqual([]);
});

test('reports a session that another Codex holds as SESSION_BUSY', async () => {
  const {model, cwd, start, run} = await setUpCodex();
  const {sessionId: resume} = await run('SAY first');
  const {call, seen} = start('HOLD busy', {resume});
  await seen({type: 'text'});
  // A call that shared the journal would wait instead.
  const other = createBridge({providers: [codex({bin: codexBin, env: model.env, inheritEnv: false})], stateDir: false});
  const second = await other.run({provider: 'codex', prompt: 'SAY never', cwd, resume}).finally(other.close);
  call.cancel();
  await call.outcome;
  expect(second).toMatchObject({error: {code: 'SESSION_BUSY'}});
});

test('sends the model and the instructions, and new ones on a resume', async () => {
  const {model, run} = await setUpCodex();
  const {sessionId} = await run('SAY one', {model: 'small', instructions: 'Be brief.'});
  await run('SAY two', {resume: sessionId, model: 'large', instructions: 'Be thorough.'});
  const told = ({body}) => JSON.stringify(body.input.filter(({role}) => role === 'developer'));
  expect(model.requests.map(({body}) => body.model)).toEqual(['small', 'large']);
  expect(told(model.requests[0])).toContain('Be brief.');
  expect(told(model.requests[1])).toContain('Be thorough.');
});

test('steers a running turn', async () => {
  const {start} = await setUpCodex();
  const {call, seen} = start('HOLD thinking');
  await seen({type: 'text'});
  expect(call.steer('SAY steered')).toBe(true);
  expect(await call.outcome).toMatchObject({ok: true, text: 'steered'});
});

test('runs a command outside the sandbox when the host allows it', async () => {
  const {cwd, run} = await setUpCodex();
  const asked = [];
  const onApproval = request => asked.push(request) > 0;
  expect(await run(escalate('touch made'), {onApproval})).toMatchObject({ok: true, denials: []});
  expect(asked).toMatchObject([{kind: 'shell', detail: expect.stringContaining('touch made')}]);
  expect(existsSync(join(cwd, 'made'))).toBe(true);
});

test('applies a patch under read-only when the host allows it', async () => {
  const patch = "apply_patch <<'END'\n*** Begin Patch\n*** Add File: note.txt\n+patched\n*** End Patch\nEND";
  const {cwd, run} = await setUpCodex({respond: ({toolOutputs}) => (toolOutputs[0] ? {say: 'done'} : {run: patch})});
  const outcome = await run('Add a note.', {onApproval: ({kind}) => kind === 'edit'});
  expect(outcome).toMatchObject({ok: true, changedFiles: [join(cwd, 'note.txt')]});
});

test.each([
  ['says no', {onApproval: () => false}],
  ['has no callback', {}],
  ['throws', {onApproval: () => Promise.reject(new Error('broken'))}],
  ['outlasts approvalMs', {onApproval: () => new Promise(() => {}), approvalMs: 50}],
])('denies the command and goes on when the host %s', async (_, request) => {
  const {cwd, run} = await setUpCodex();
  expect(await run(escalate('touch made'), request)).toMatchObject({
    ok: true,
    denials: [{tool: 'shell', detail: expect.stringContaining('touch made')}],
  });
  expect(existsSync(join(cwd, 'made'))).toBe(false);
});

const schema = {type: 'object', properties: {n: {type: 'number'}}, required: ['n'], additionalProperties: false};

test('gives the model the schema and returns an answer that meets it', async () => {
  const {model, run} = await setUpCodex();
  expect(await run('SAY {"n":42}', {schema})).toMatchObject({ok: true, structured: {n: 42}});
  expect(model.requests[0].body).toMatchObject({text: {format: {schema, strict: true}}});
});

test('reports an answer that misses the schema, and keeps its text', async () => {
  const {run} = await setUpCodex();
  expect(await run('SAY {"n":"x"}', {schema})).toMatchObject({text: '{"n":"x"}', error: {code: 'OUTPUT_INVALID'}});
});
