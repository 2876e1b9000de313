/** @module-tag portable */
import fc from 'fast-check';
import {expect, test} from 'vitest';
import {connect, homeWith} from '../providers/claude-code/in-process.js';
import {framesOf, RESULT_TEXTS, replies, wordsOfAnswer} from '../providers/claude-code/replies.js';
import {cases, FUZZ_TIMEOUT} from './seed.js';

test.each(Object.entries(RESULT_TEXTS))(
  "however Claude Code's reply is cut up, text has each part of the answer once and in order, if the result has %s",
  FUZZ_TIMEOUT,
  async (_, resultTextOf) => {
    const {home} = homeWith();
    const property = fc.asyncProperty(replies, async reply => {
      const {text, verdict} = await (await connect({home})).play(framesOf(reply, resultTextOf));
      expect(verdict).toEqual({type: 'completed'});
      expect(text.replaceAll('\n\n', '')).toBe(wordsOfAnswer(reply).join(''));
    });
    await fc.assert(property, cases(400));
  },
);
