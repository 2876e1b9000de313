import type {Rules} from '../arbiter.js';
import type {Verdict} from '../outcome.js';
import type {StageName} from '../stages.js';
import {CheckRules} from './check.js';
import {SETUP_RULES} from './setup.js';
import {type TurnLimits, TurnRules} from './turn.js';

type Kind = {
  create(limits: TurnLimits): Rules;
  /** The call's verdict if this stage was due, and could not begin beside processes that the one before has left. */
  notRun?: Verdict;
};

export const RULES: Record<StageName, Kind> = {
  checkout: {create: () => SETUP_RULES},
  prepare: {create: () => SETUP_RULES},
  turn: {create: limits => new TurnRules(limits)},
  check: {create: () => new CheckRules(), notRun: CheckRules.NOT_RUN},
};
