import fc from 'fast-check';
import {expect, test} from 'vitest';
import {outcomeReply} from '../../src/integrations/tools/outcome-reply.js';
import {pageOf} from '../../src/integrations/tools/pages.js';

const piece = fc.constantFrom('a', 'a line\n', '"', '\\', '\0', 'é', 'e\u0301', '漢', '😀', '👩‍🔧');
const words = most =>
  fc.tuple(fc.array(piece, {minLength: 1}), fc.nat(most)).map(([some, times]) => some.join('').repeat(times));
const list = item => fc.tuple(item, fc.constantFrom(0, 1, 5, 60)).map(([each, count]) => Array(count).fill(each));
const short = words(20);
const error = fc.record({code: fc.constant('TURN_FAILED'), message: words(1000), cause: fc.record({message: short})});
const outcomes = fc
  .record({
    text: words(1500),
    error: fc.option(error, {nil: undefined}),
    structured: fc.option(list(short), {nil: undefined}),
    sessionId: short,
    warnings: list(short),
    denials: list(fc.record({tool: short, detail: short, grant: short})),
    changedFiles: list(short),
    changes: fc.record({files: list(fc.record({path: short, status: fc.constant('added')})), worktree: short}),
    check: fc.record({command: short, outputTail: words(300)}),
    process: fc.record({stderrTail: words(300), reaped: list(fc.record({command: short}))}),
  })
  .map(outcome => ({...outcome, id: 'i'.repeat(128), ok: !outcome.error, kind: 'result', turn: 'failed'}));

test('whatever is large in an outcome, each reply is short, and the pages add up to all of it', () => {
  const property = fc.property(outcomes, outcome => {
    function read(part) {
      const pages = [];
      for (let offset = 0; offset !== undefined; offset = pages.at(-1).nextOffset) {
        const {text, data} = outcomeReply(outcome, {mayContinue: true, mayApply: true}, {part, offset});
        for (const form of [text, JSON.stringify(data)]) expect(Buffer.byteLength(form)).toBeLessThan(8192);
        expect(Object.keys(data).slice(0, 3)).toEqual(['ok', 'id', 'next']);
        expect(text.isWellFormed() && text.endsWith(data.text)).toBe(true);
        pages.push(data);
      }
      return [pages.map(({text}) => text).join(''), pages[0]];
    }
    const {text, ...details} = outcome;
    const [answer, first] = read('answer');
    expect(answer).toBe(text);
    expect(read('details')[0]).toBe(JSON.stringify(details));
    const isHealthy = outcome.ok && outcome.warnings.length === 0;
    for (const key of Object.keys(details).filter(name => !(isHealthy && name === 'process')))
      expect([key, first[key] === details[key]]).toEqual([key, !first.shortened?.includes(key)]);
  });
  fc.assert(property, {seed: 1, numRuns: 40});
});

test('a page ends with a line, else between two characters, and an offset past the end is refused', () => {
  expect(pageOf('one two\nthree four', 0, 14)).toEqual({content: 'one two\n', nextOffset: 8});
  expect(pageOf('👩‍🔧👩‍🔧', 0, 20).content).toBe('👩‍🔧');
  expect(pageOf(`e${'\u0301'.repeat(50)}`, 0, 13).nextOffset).toBe(6);
  expect(() => pageOf('one', 4, 100)).toThrow('past the end');
});
