import {asObject, asString} from '../../../src/provider.js';
import {causeOf} from '../failures.js';
import type {Dialect} from './dialect.js';

const OWN_TURN = 'codex-turn';

export const codexAcp: Dialect = {
  countsEachPrompt: true,
  savesLogin: true,

  listen({channel, answer, later}) {
    /** It gives most model errors as an ordinary answer, and marks them only by its thread's status. */
    let hasBrokenDown = false;
    let hasBeenIdle = false;
    return {
      translate(update) {
        const {threadStatus, error} = asObject(asObject(update._meta).codex);
        const {willRetry, message, additionalDetails} = asObject(error);
        if (willRetry === true) {
          channel.report({type: 'retrying', message: asString(additionalDetails) || asString(message)});
        }
        const {type} = asObject(threadStatus);
        if (type === 'systemError' || type === 'active') hasBrokenDown = type === 'systemError';
        if (type === 'systemError') answer.paused();
        if (type === 'active' && hasBeenIdle)
          later.set(OWN_TURN, 'a further turn that Codex began by itself', 'running');
        if (type === 'idle' || type === 'systemError') later.end(OWN_TURN);
        hasBeenIdle ||= type === 'idle';
        return update;
      },
      judge(failure) {
        if (failure || !hasBrokenDown) return failure;
        const message = answer.lastMessage || 'The agent gave no reason.';
        return {type: 'failed', ...causeOf(message), message};
      },
    };
  },
};
