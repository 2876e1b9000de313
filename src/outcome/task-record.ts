import type {Conflict, Fact, Rebased, Review} from './facts.js';
import type {Landed} from './outcome.js';

/** What a call's later stages, and a call that takes it up, have to know of its reviews and its landing. It only gathers. */
export class TaskRecord {
  /** What the call went on from. */
  past: Extract<Fact, {type: 'moved'}> | undefined;
  /** What the agent was last asked to mend. */
  feedback: string | undefined;
  /** Every valid answer, oldest first, with those from the past. */
  readonly reviews: Review[] = [];
  /** The latest of each. */
  reviewers: string[] = [];
  rebased: Rebased | undefined;
  conflict: Conflict | undefined;
  toldOfConflictAt: string | undefined;
  /** How often the files were rewritten under a landing since the last turn. */
  rewrites = 0;
  landed: Landed | undefined;
  #reviewedPatch = '';

  add(fact: Fact): void {
    switch (fact.type) {
      case 'moved':
        [this.past, this.feedback, this.toldOfConflictAt] = [fact, fact.feedback, fact.toldOfConflictAt];
        this.reviews.push(...(fact.reviews ?? []));
        break;
      case 'retry':
        this.feedback = fact.feedback ?? this.feedback;
        this.toldOfConflictAt = this.conflict?.tip ?? this.toldOfConflictAt;
        this.rewrites = 0;
        break;
      case 'reviewing':
        [this.#reviewedPatch, this.reviewers] = [fact.patch, fact.reviewers];
        break;
      case 'reviewed':
        if (fact.findings && fact.number !== undefined)
          this.reviews.push({key: fact.key, patch: this.#reviewedPatch, findings: fact.findings});
        break;
      case 'rebased':
        this.rebased = fact;
        break;
      case 'conflict':
        this.conflict = fact;
        break;
      case 'not-landed':
        if (fact.why === 'rewritten') this.rewrites++;
        break;
      case 'landed':
        this.landed = {branch: fact.branch, commit: fact.commit};
        break;
    }
  }
}
