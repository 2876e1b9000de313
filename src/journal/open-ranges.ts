import type {RangeIdentity} from '../process/range.js';
import type {Fact} from '../settlement/facts.js';

/** Follows which of a call's ranges were launched and not confirmed empty. */
export class OpenRanges extends Map<string, RangeIdentity> {
  add(fact: Fact): void {
    if (fact.type === 'launch') this.set(fact.token, {token: fact.token});
    if (fact.type === 'identified')
      this.set(fact.token, {token: fact.token, root: {pid: fact.pid, startedAt: fact.startedAt}});
    if (fact.type === 'range') this.set(fact.token, {...this.get(fact.token), token: fact.token, members: fact.left});
    if (fact.type === 'spawn-failed' || (fact.type === 'range' && fact.range === 'empty')) this.delete(fact.token);
  }
}
