import type {History} from '../../outcome/history.js';
import type {StageName} from '../../outcome/stages.js';
import type {Spec} from '../../request/spec.js';
import type {Scope} from '../scope.js';

/** One bounded piece of a call's work, with a scope and a range of its own. Its facts give its verdict: see `outcome/rules/`. */
export type Stage = {
  isWanted(spec: Spec): boolean;
  /** Runs before the call's first stage. It throws if this stage could never run, so that no token is spent in vain. */
  requireRunnable?(scope: Scope): Promise<unknown>;
  /** It waits only through the scope, where the verdict ends the wait, or with a short limit of its own. */
  run(scope: Scope): Promise<void>;
  /** What the agent is told in its next turn if this stage, the present one of `history`, has failed. */
  feedback?(history: History): string;
};

export type Stages = Record<StageName, Stage>;
