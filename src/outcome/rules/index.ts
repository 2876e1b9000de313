import type {Rules} from '../arbiter.js';
import type {Verdict} from '../outcome.js';
import type {StageName} from '../stages.js';
import {CheckRules} from './check.js';
import type {Context} from './context.js';
import {LAND_RULES, NOT_LANDED, REBASE_RULES} from './landing.js';
import {ReviewRules} from './review.js';
import {SETUP_RULES} from './setup.js';
import {TurnRules} from './turn.js';

type Kind = {
  create(context: Context): Rules;
  /** The call's verdict if this stage was due, and could not begin beside processes that the one before has left. */
  notRun?: Verdict;
};

export const RULES: Record<StageName, Kind> = {
  checkout: {create: () => SETUP_RULES},
  prepare: {create: () => SETUP_RULES},
  turn: {create: context => new TurnRules(context)},
  check: {create: context => new CheckRules(context), notRun: CheckRules.NOT_RUN},
  review: {create: context => new ReviewRules(context), notRun: ReviewRules.NOT_RUN},
  rebase: {create: () => REBASE_RULES, notRun: NOT_LANDED},
  land: {create: () => LAND_RULES, notRun: NOT_LANDED},
};
