import {asString, type Channel} from '../../src/provider.js';
import type {Failure} from '../failure.js';
import {CAUSES} from './failures.js';
import type {Update} from './protocol.js';

/** As codex-acp and claude-agent-acp put it. A Stop hook runs when the work is done, so it stops none. */
const HOOK_STOP =
  /^(?!(?:Subagent)?Stop )\w+ (?:hook (?:blocked the (?:prompt|model request)|stopped the turn)|operation blocked by hook)/;
/** The hook has let the model go on after its answer, which is what such a hook is for. */
const SENT_ON = /^(?:Subagent)?Stop hook blocked\b/;
const CHANGES_THE_CALL = /^Model rerouted/;
const CHANGES_NOTHING = /\bdeprecated\b|could not find bubblewrap on PATH/i;

/** Whether a Stop hook has sent the model on after it had finished its answer. */
export function isAfterAnswer({title}: Update<'notice'>): boolean {
  return SENT_ON.test(asString(title)) && !asString(title).startsWith('Subagent');
}

/** The agent's notices. Those that change what the call could do reach the outcome, once. */
export class Notices {
  readonly #channel: Channel;
  /** A hook's words. Only what follows shows whether it ended the turn. */
  #hookStop: string | undefined;

  constructor(channel: Channel) {
    this.#channel = channel;
  }

  /** The failure of a turn in which nothing has followed a hook's stop. */
  get failure(): Failure | undefined {
    return this.#hookStop === undefined ? undefined : {type: 'failed', ...CAUSES.hook, message: this.#hookStop};
  }

  take({title, description, severity}: Update<'notice'>): void {
    const heading = asString(title).replace(/:$/, '');
    const message = [heading, asString(description)].filter(Boolean).join(': ');
    const matters = severity === 'info' ? CHANGES_THE_CALL.test(heading) : !CHANGES_NOTHING.test(heading);
    if (HOOK_STOP.test(heading)) this.stoppedByHook(message);
    else if (message && matters && !SENT_ON.test(heading)) this.#channel.report({type: 'warning', message});
  }

  stoppedByHook(words: string): void {
    this.#hookStop ??= words;
  }

  /** The model has done something more. */
  wentOn(): void {
    if (this.#hookStop !== undefined) this.#channel.report({type: 'warning', message: this.#hookStop});
    this.#hookStop = undefined;
  }
}
