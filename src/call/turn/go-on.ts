// How the first turn begins in a call that goes on from another machine, or from an earlier call.
import {checkAnswer} from '../../log/answer-check.js';
import type {Past} from '../../outcome/facts.js';
import {frozen, type Spec} from '../../request/spec.js';
import type {Scope} from '../scope.js';
import {briefed, resumed, withFeedback} from './prompts.js';

export const ANEW = 'so the agent goes on from the files and a briefing';

/** `sessionId` is one that can be resumed here. `from` is the id of the call that is taken up. */
export type GoingOn = {past: Past; sessionId: string | undefined; from?: string};

/** A turn that had completed gets its verdict from this, and no agent is started for it. */
export async function goOnFrom(scope: Scope, {past, sessionId, from}: GoingOn): Promise<void> {
  const {task, system} = scope.call;
  scope.note({type: 'moved', ...past, sessionId, resumes: sessionId !== undefined, from});
  if (task.validator) await checkAnswer(scope.log, task.validator, system);
}

/** Tells the agent what was done, and where it is now. */
export function adaptedToPast({call, spec, log}: Scope): Spec {
  const {stage, task} = log.history;
  const {past, feedback} = task;
  const isWithoutSession = stage.retry?.kind === 'without-session';
  if (isWithoutSession && past) call.warn(`The session ${past.sessionId} did not resume here, ${ANEW}.`);
  // A retry that resumes, a further round and a fallback have a prompt of their own.
  if (!past || spec.prompt !== call.task.spec.prompt) return spec;
  const asked = feedback === undefined ? spec : withFeedback(spec, feedback);
  const told = !stage.retry && past.sessionId !== undefined ? resumed(asked, past.sessionId) : briefed(call, asked);
  return past.from === undefined ? withNewPlace(told) : told;
}

function withNewPlace(spec: Spec): Spec {
  const files = spec.worktree ? ' The changes to its files came along, but for those that git ignores.' : '';
  const place = `This task has moved to another machine, where its folder is ${spec.setup.cwd}.${files} No process came along.`;
  return frozen({...spec, prompt: `${place}\n\n${spec.prompt}`});
}
