import fc from 'fast-check';
import {expect, test} from 'vitest';
import {mendedReport} from '../../src/agent/reports.js';
import {outcomeReply} from '../../src/integrations/tools/outcome-reply.js';
import {narrator} from '../../src/outcome/events.js';
import {outcomeOf} from '../../src/outcome/fold.js';
import {History} from '../../src/outcome/history.js';
import {cases} from '../fuzz/seed.js';
import {completed, nextEvent, standIn} from '../rig/stand-in.js';

/** A call to a provider in plain JavaScript, which does `act` with its channel. */
function start(act, request = {}) {
  const connect = channel => ({receive() {}, start: () => act(channel)});
  const provider = {name: 'loose', supports: ['approvals'], command: () => ({bin: 'cat'}), connect};
  return standIn('', {providers: [provider]}).start({provider: 'loose', prompt: 'x', ...request});
}
const reporting = reports => channel => [{type: 'started'}, ...reports].map(channel.report);

test('a tool with no title does not keep the deadline from ending the call', async () => {
  const clock = new AbortController();
  const call = start(reporting([{type: 'tool-start', id: 1}]), {signal: clock.signal});
  expect(await nextEvent(call, 'tool-start')).toEqual({type: 'tool-start', id: '1', kind: 'other', title: 'a tool'});
  clock.abort(new DOMException('', 'TimeoutError'));
  expect(await call.outcome).toMatchObject({
    kind: 'timeout',
    error: {message: expect.stringContaining('running a tool')},
  });
});

test('reports of the wrong types are mended, and none is refused', async () => {
  const reports = [
    null,
    {type: 'of-a-later-release'},
    {type: 'text', text: Buffer.from('Four is '), at: 'noon'},
    {type: 'text', text: 4},
    {type: 'session', sessionId: 7},
    {type: 'changed', paths: new Set(['a'])},
    {type: 'changed', paths: 'b.txt'},
    {type: 'usage', usage: {inputTokens: '3'}},
    {type: 'warning', message: new Error('Careful')},
    {type: 'denial', tool: 'rm'},
    {type: 'completed'},
  ];
  expect(await start(reporting(reports)).outcome).toMatchObject({
    ...completed('Four is 4'),
    sessionId: '7',
    changedFiles: ['a', 'b.txt'],
    usage: {inputTokens: 3, outputTokens: 0},
    warnings: ['Careful'],
    denials: [{tool: 'rm', detail: ''}],
  });
});

test('a provider cannot settle the call, or speak for a range', async () => {
  const lies = [{type: 'launch', token: '1'}, {type: 'settled'}, {type: 'text', text: 'Done'}, {type: 'completed'}];
  expect(await start(reporting(lies)).outcome).toMatchObject(completed('Done'));
});

test('a request for approval that has no detail is still put to the host', async () => {
  const act = async ({approve, report}) => report({type: 'failed', message: await approve({tool: 'rm'})});
  const {error} = await start(act, {onApproval: ({detail}) => detail === ''}).outcome;
  expect(error).toEqual({code: 'TURN_FAILED', message: 'true'});
});

test('whatever a provider reports, the outcome can be made, told and stored', () => {
  const types =
    'session text answer tool-start tool-end usage changed denial retrying warning completed failed notice cancel';
  const fields = 'sessionId text id kind title ok usage paths tool detail message code reason retryAt'.split(' ');
  const value = fc.anything({withBigInt: true, withDate: true, withSet: true, withNullPrototype: true, maxDepth: 1});
  const report = fc.record(
    {type: fc.constantFrom(...types.split(' ')), ...Object.fromEntries(fields.map(field => [field, value]))},
    {requiredKeys: ['type']},
  );
  const holds = reports => {
    const history = new History();
    const narrate = narrator(history, JSON.stringify);
    for (const fact of [
      ...reports.flatMap(each => mendedReport(each) ?? []),
      {type: 'timer', reason: 'deadline', afterMs: 1},
    ]) {
      history.add({...fact, at: 0});
      narrate(fact);
    }
    expect(outcomeReply(JSON.parse(JSON.stringify(outcomeOf(history))), {}).text).toContain('call id');
  };
  fc.assert(fc.property(fc.array(report, {maxLength: 6}), holds), cases(200));
});
