// What our own commands, hosts and tests use of a bridge beyond its public type.
import type {Call} from '../call/handle.js';
import type {LocalCall} from '../call/local-call.js';
import type {Step} from '../call/scope.js';
import type {CallHost} from '../journal/entry.js';
import type {System, SystemParts} from '../process/system.js';
import type {CallControl} from '../remote/control.js';
import type {StoredCalls} from '../remote/stored-calls.js';
import type {Task} from '../request/check.js';
import type {CallRequest} from '../request/request.js';
import type {Fact} from '../settlement/facts.js';

export type InternalOptions = SystemParts & {
  onFact?(fact: Fact, id: string): void;
  changeSteps?: (steps: Step[]) => Step[];
  /** How many settled calls `local` still finds. */
  keptCalls?: number;
};

export type Internals = {
  system: System;
  /** Refuses if the bridge has no state directory. */
  stored(): StoredCalls;
  /** The two halves of `start`. A detached worker has only the second, with the host that its launcher recorded. */
  accept(request: CallRequest): Task;
  begin(task: Task, admittedAs?: CallHost): Call;
  local(id: string): LocalCall | undefined;
  /** Refuses an unknown id. */
  remote(id: string): Promise<CallControl>;
};
