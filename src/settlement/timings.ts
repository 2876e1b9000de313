import type {Fact} from './facts.js';
import type {OutcomeDetails} from './outcome.js';

/** How long the call took, and the parts of its last attempt. */
export class Timings {
  #last = 0;
  #marks: {spawned?: number; started?: number; verdict?: number; range?: number} = {};

  add({type, at}: Fact, gaveVerdict: boolean): void {
    this.#last = Math.max(this.#last, at);
    if (type === 'retry') this.#marks = {};
    else if (type === 'started') this.#marks.started ??= at;
    else if (type === 'spawned' || type === 'range') this.#marks[type] = at;
    if (gaveVerdict) this.#marks.verdict = at;
  }

  get report(): OutcomeDetails['timings'] {
    const {spawned, started, verdict, range} = this.#marks;
    return {
      totalMs: this.#last,
      ...span('startupMs', spawned, started),
      ...span('turnMs', started, verdict),
      ...span('teardownMs', verdict, range),
    };
  }
}

function span(name: string, from?: number, to?: number): Record<string, number> {
  return from === undefined || to === undefined || to < from ? {} : {[name]: to - from};
}
