import type {Rules} from '../arbiter.js';
import type {Fact, ReviewAnswer} from '../facts.js';
import {blocks, gravestFirst} from '../findings.js';
import type {Finding, Outcome, Verdict} from '../outcome.js';
import {COMPLETED, failure, overBudget, STUCK, unreviewed} from '../verdicts.js';
import type {Context} from './context.js';

/** The reviews of one patch. They have three endings: approved, findings, and not reviewed. */
export class ReviewRules implements Rules {
  static readonly NOT_RUN = failure({
    code: 'REVIEW_FAILED',
    reason: 'unreviewed',
    message: 'The work was not reviewed beside what is left of the stage before.',
  });

  readonly #context: Context;
  #reviewers: string[] = [];
  /** By the reviewer's place. */
  readonly #answers = new Map<number, ReviewAnswer>();
  #isApproved = false;

  constructor(context: Context) {
    this.#context = context;
  }

  judge(fact: Fact, isOver: boolean): Verdict | undefined {
    if (isOver) return undefined;
    if (fact.type === 'reviewer' && fact.fact.type === 'usage') {
      const overrun = this.#context.overrun();
      return overrun === undefined ? undefined : overBudget(overrun);
    }
    if (fact.type === 'reviewing') this.#reviewers = fact.reviewers;
    else if (fact.type === 'reviewed') this.#answers.set(fact.place, fact);
    else return undefined;
    if (this.#answers.size < this.#reviewers.length) return undefined;
    const verdict = this.#unreviewed ?? this.#blocked ?? COMPLETED;
    this.#isApproved = !verdict.error && this.#reviewers.length > 0;
    return verdict;
  }

  isMendable({error}: Verdict): boolean {
    return error?.reason === 'findings';
  }

  get details(): Partial<Outcome> {
    return {review: {ok: this.#isApproved, findings: this.#findings}};
  }

  get #findings(): Finding[] {
    return gravestFirst(this.#reviewers.flatMap((_, place) => this.#answers.get(place)?.findings ?? []));
  }

  /** It goes before findings, since a reviewer that is out of quota would fail the next round too. */
  get #unreviewed(): Verdict | undefined {
    const place = this.#reviewers.findIndex((_, each) => this.#answers.get(each)?.error);
    const cause = this.#answers.get(place)?.error;
    return cause && failure(unreviewed(this.#reviewers[place] ?? '', cause));
  }

  get #blocked(): Verdict | undefined {
    const {length} = this.#findings.filter(finding => blocks(finding, this.#context.failOn()));
    if (length === 0) return undefined;
    const message = `The review has ${length} blocking ${length === 1 ? 'finding' : 'findings'}.`;
    if (!this.#context.hasFailedBefore()) return failure({code: 'REVIEW_FAILED', reason: 'findings', message});
    return failure({code: 'REVIEW_FAILED', reason: 'stuck', message: `${message} ${STUCK}`});
  }
}
