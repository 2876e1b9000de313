/** @module-tag portable */
import fc from 'fast-check';
import {expect, test} from 'vitest';
import {outcomeOf} from '../../src/outcome/fold.js';
import {History, historyOf} from '../../src/outcome/history.js';

const found = {evidence: ['ancestry'], reaped: [], survivors: []};

/** Every kind of fact that bears on an ending, for a call with two ranges. */
const FACTS = [
  {type: 'accepted', id: 'call-1', provider: 'codex'},
  {type: 'queued'},
  ...['a', 'b'].flatMap(token => [
    {type: 'launch', token},
    {type: 'spawned', token, pid: 10},
    {type: 'range', token, range: 'empty', ...found},
  ]),
  {type: 'range', token: 'a', range: 'survivors', ...found, survivors: [{pid: 11, command: 'sleep', why: 'EPERM'}]},
  {type: 'range', token: 'b', range: 'unobservable', ...found, doubt: 'no process table'},
  {type: 'spawn-failed', token: 'c', message: 'No such program.'},
  {type: 'started'},
  {type: 'text', text: 'one '},
  {type: 'text', text: 'two '},
  {type: 'answer', text: 'The answer'},
  {type: 'tool-start', id: 't', kind: 'shell', title: 'make'},
  {type: 'tool-end', id: 't', ok: true},
  {type: 'usage', usage: {inputTokens: 1, outputTokens: 2}},
  {type: 'retrying', message: 'No network.'},
  {type: 'idle'},
  {type: 'completed'},
  {type: 'completed', provisional: true},
  {type: 'failed', code: 'RATE_LIMITED', message: 'Slow down.'},
  {type: 'failed', code: 'TURN_FAILED', message: 'It broke.', provisional: true},
  {type: 'patience-over'},
  {type: 'fault', code: 'PROTOCOL_ERROR', message: 'A frame was too long.'},
  {type: 'cancel'},
  {type: 'timer', reason: 'deadline', afterMs: 1000},
  {type: 'timer', reason: 'startup', afterMs: 100},
  {type: 'exit', code: 0, signal: null},
  {type: 'gone', how: 'exited'},
  {type: 'teardown', step: 'sigkill'},
  {type: 'stderr', tail: 'last words'},
  {type: 'settled'},
];

function forAnyHistory(check) {
  const histories = fc.shuffledSubarray(FACTS).map(facts => facts.map((fact, at) => ({...fact, at})));
  const property = fc.property(histories, facts => check(facts, outcomeOf(historyOf(facts))));
  fc.assert(property, {seed: 2, numRuns: 3000});
}

/** The turn and its error code, stated without the history: the first fact that can decide does. */
function expectedVerdict(facts) {
  const stated = fact => (fact.type === 'completed' ? ['completed', undefined] : ['failed', fact.code]);
  for (const [index, fact] of facts.entries()) {
    const provisional = facts.slice(0, index).findLast(earlier => earlier.provisional);
    if (['completed', 'failed', 'fault'].includes(fact.type) && !fact.provisional) return stated(fact);
    if (['patience-over', 'gone'].includes(fact.type) && provisional) return stated(provisional);
    if (fact.type === 'gone') return ['failed', 'AGENT_EXITED'];
    if (fact.type === 'spawn-failed') return ['failed', 'SPAWN_FAILED'];
    if (fact.type === 'cancel') return ['cancelled', 'CANCELLED'];
    if (fact.type === 'timer') return ['timed-out', 'TOOL_TIMEOUT'];
  }
  return ['failed', 'HOST_LOST'];
}

/** Each range that was ever mentioned needs a last scan that found it empty. */
function isConfirmedEmpty(facts) {
  return ['a', 'b'].every(token => {
    const mentions = facts.filter(fact => fact.token === token);
    return mentions.length === 0 || mentions.findLast(fact => fact.type === 'range')?.range === 'empty';
  });
}

test('the first verdict decides the turn, whatever becomes of the processes', () => {
  forAnyHistory((facts, {kind, turn, error}) => {
    const turnError = kind === 'teardown-failure' ? error.cause : error;
    expect([turn, turnError?.code]).toEqual(expectedVerdict(facts));
  });
});

test('a verdict, once given, is never changed by a later fact', () => {
  forAnyHistory(facts => {
    const history = new History();
    const verdicts = new Set();
    for (const fact of facts) {
      history.add(fact);
      if (history.verdict || verdicts.size > 0) verdicts.add(JSON.stringify(history.verdict));
    }
    expect(verdicts.size).toBeLessThanOrEqual(1);
  });
});

test('a range that no scan confirmed empty is a teardown failure, and nothing else is', () => {
  const endings = new Set();
  forAnyHistory((facts, {kind, turn, error, process}) => {
    const empty = isConfirmedEmpty(facts);
    expect(process.range === 'empty').toBe(empty);
    expect(error?.code === 'TEARDOWN_FAILED').toBe(!empty);
    if (empty) expect(kind).toBe(turn === 'timed-out' ? 'timeout' : 'result');
    else expect(kind).toBe('teardown-failure');
    endings.add(`${kind} ${turn}`);
  });
  // Each of the four turns, with a clean and with a failed teardown: the histories reach every ending.
  expect(endings.size).toBe(8);
});

test('only a completed result is ok, and every other outcome has an error', () => {
  forAnyHistory((_, outcome) => {
    expect(outcome.ok).toBe(outcome.kind === 'result' && outcome.turn === 'completed');
    expect('error' in outcome).toBe(!outcome.ok);
  });
});

test('the answer, or else all that was streamed, survives every ending', () => {
  forAnyHistory((facts, {text}) => {
    const streamed = facts.filter(fact => fact.type === 'text').map(fact => fact.text);
    expect(text).toBe(facts.find(fact => fact.type === 'answer')?.text ?? streamed.join(''));
  });
});

test('reading the outcome early does not change it, and it survives JSON', () => {
  forAnyHistory((facts, outcome) => {
    const history = new History();
    for (const fact of facts) {
      void outcomeOf(history);
      history.add(fact);
    }
    expect(JSON.parse(JSON.stringify(outcomeOf(history)))).toStrictEqual(outcome);
  });
});

test('a retry reopens only a passing failure that nobody has stopped, and no more often than allowed', () => {
  const accepted = {type: 'accepted', id: 'call-1', provider: 'codex', retries: 2, canResume: true};
  const likely = [
    {type: 'retry', backoffMs: 1},
    {type: 'gone', how: 'exited'},
    {type: 'session', sessionId: 's'},
  ];
  const fact = fc.oneof(fc.constantFrom(...FACTS.slice(1)), fc.constantFrom(...likely));
  const counts = new Set();
  const property = fc.property(fc.array(fact, {maxLength: 30, size: 'max'}), facts => {
    const history = historyOf([{...accepted, at: 0}]);
    for (const [at, next] of facts.entries()) {
      const {stage} = history;
      const {verdict} = stage;
      const saw = (...types) => facts.slice(0, at).some(({type}) => types.includes(type));
      history.add({...next, at});
      if (verdict) expect(stage.verdict).toEqual(verdict);
      if (history.stage === stage) continue;
      expect([next.type, history.stage.verdict]).toEqual(['retry', undefined]);
      expect(['RATE_LIMITED', 'AGENT_EXITED']).toContain(verdict.error.code);
      expect(saw('cancel', 'timer', 'settled')).toBe(false);
      if (saw('tool-start')) expect(history.stage.retry).toEqual({kind: 'again', resume: 's'});
    }
    counts.add(history.stage.attempt.number);
  });
  fc.assert(property, {seed: 2, numRuns: 2000});
  expect([...counts].sort()).toEqual([1, 2, 3]);
});

const EVERY_STAGE = {
  type: 'accepted',
  id: 'call-1',
  provider: 'codex',
  canResume: true,
  stages: ['checkout', 'prepare', 'turn', 'check'],
  retries: 2,
  fallback: [{provider: 'claude-code'}],
};

/** Runs a call as its host does: facts until the stage has a verdict, some more, and then whatever `next` says. */
function forAnyCall(check) {
  const helpful = [{type: 'passed'}, {type: 'completed'}, {type: 'exit', code: 0, signal: null}];
  const failing = [
    {type: 'exit', code: 1, signal: null},
    {type: 'gone', how: 'exited'},
  ];
  const fact = fc.oneof(
    {arbitrary: fc.constantFrom(...helpful, ...failing), weight: 8},
    {arbitrary: fc.constantFrom(...FACTS.slice(1, -1)), weight: 1},
  );
  const property = fc.property(fc.infiniteStream(fc.array(fact, {maxLength: 3})), bursts => {
    const history = historyOf([{...EVERY_STAGE, at: 0}]);
    const given = [];
    for (let following = null; following !== 'settle'; ) {
      if (following?.retry)
        history.add({type: 'retry', backoffMs: 0, isHandover: following.retry.kind === 'handover', at: 0});
      else if (following) history.add({type: 'stage', name: following.name, at: 0});
      expect(history.stages).toHaveLength(given.length + 1);
      while (!history.stage.verdict) for (const each of bursts.next().value) history.add({...each, at: 0});
      given.push(history.stage.verdict);
      following = history.next({msLeft: 1e9, jitter: 0});
    }
    history.add({type: 'settled', at: 0});
    check(history, given);
  });
  fc.assert(property, {seed: 2, numRuns: 2000});
}

test('every call comes to settle within its retries, and no stage loses its verdict', () => {
  const lengths = [];
  forAnyCall((history, given) => {
    expect(history.stages.map(({verdict}) => verdict)).toEqual(given);
    lengths.push(given.length);
  });
  // Two stages of setup, and then a turn and a check for each of three attempts of two agents.
  expect(Math.max(...lengths)).toBeLessThanOrEqual(14);
  expect(Math.max(...lengths)).toBeGreaterThanOrEqual(10);
});

test('a call is ok only if its last turn and the check after that have both completed', () => {
  const seen = new Set();
  forAnyCall(history => {
    const {ok, check} = outcomeOf(history);
    const last = history.stages.slice(-2).map(({name, verdict}) => `${name} ${verdict.turn}`);
    if (ok) expect([last, check.ok]).toEqual([['turn completed', 'check completed'], true]);
    seen.add(ok);
  });
  expect(seen.size).toBe(2);
});

test('a cancel between the turn and its check cancels the call, and the turn keeps its verdict', () => {
  const facts = [{...EVERY_STAGE, stages: ['turn', 'check']}, {type: 'completed'}, {type: 'cancel'}];
  const history = historyOf(facts.map(fact => ({...fact, at: 0})));
  expect(history.stage.verdict).toEqual({turn: 'completed'});
  expect(history.next({msLeft: 1e9, jitter: 0})).toBe('settle');
  expect(outcomeOf(history).error.code).toBe('CANCELLED');
});

test("a session that is reported only after the call's verdict allows no retry", () => {
  const facts = [
    {...EVERY_STAGE, stages: ['turn'], fallback: []},
    {type: 'tool-start', id: 't', kind: 'shell', title: 'make'},
    {type: 'failed', code: 'RATE_LIMITED', message: 'Slow down.'},
    {type: 'session', sessionId: 's'},
  ];
  const history = historyOf(facts.map(fact => ({...fact, at: 0})));
  expect([history.verdict.turn, history.next({msLeft: 1e9, jitter: 0})]).toEqual(['failed', 'settle']);
});
