import {changesInBrief, landingInBrief} from '../integrations/changes-text.js';
import type {Fact} from '../outcome/facts.js';
import {findingLine} from '../outcome/findings.js';
import type {History} from '../outcome/history.js';

/** What a fact says of a task's rounds, reviews and way to the branch, for a person. It is in the `history` already. */
export function taskLines(fact: Fact, {plan, stage, task}: History): string[] {
  const {round} = stage.attempt;
  switch (fact.type) {
    case 'round':
      return plan.rounds === undefined || round === 0 ? [] : [`round ${round}: ${changesInBrief(fact.files)}`];
    case 'reviewing':
      return [`review: ${fact.reviewers.join(', ') || 'nothing to review'}`];
    case 'reviewed': {
      const {findings, error, number, place} = fact;
      const name = task.reviewers[place];
      if (error) return [`${name} has not reviewed it: ${error.code}`];
      const count = `${findings.length || 'no'} ${findings.length === 1 ? 'finding' : 'findings'}`;
      if (number === undefined) return [`${name} has seen this change before: ${count}`];
      // A review by itself prints them as its answer.
      return [
        `${name}: ${count}`,
        ...(plan.rounds === undefined ? [] : findings.map(each => `  ${findingLine(each)}`)),
      ];
    }
    case 'rebased':
      return [`rebased onto ${landingInBrief({branch: fact.branch, commit: fact.tip})}`];
    case 'conflict':
      return [`conflict with ${fact.branch}: ${[...fact.marked, ...fact.unmarked].join(', ')}`];
    case 'not-landed':
      return [
        `${fact.why === 'moved' ? 'the branch has moved' : 'the check has changed files'}, so it goes round again`,
      ];
    default:
      return [];
  }
}
