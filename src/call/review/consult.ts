// One reviewer's answer to one patch, in a fresh session.
import {dirname} from 'node:path';
import type {Provider, Setup} from '../../contract.js';
import {ANSWER_SCHEMA, answerOf} from '../../outcome/findings.js';
import type {Outcome} from '../../outcome/outcome.js';
import {keyOf, type ReviewerSpec} from '../../request/spec.js';
import type {ReviewPlace} from '../../workspace/review/index.js';
import type {Scope} from '../scope.js';
import {type InnerCalls, specOfReviewer} from './inner-call.js';
import {askingAgain, type Briefing, reviewerPrompt} from './prompt.js';

/** A sentence that advises a grant. Those are for the working agent, and reach no reviewer. */
const ADVICE = / ?[^.]*--(?:permissions|network|add-dir|allow|trust)\b.*$/;

/** Notes the answer of the reviewer at this `place` among the call's. An invalid one is asked for again, once. */
export async function consult(scope: Scope, calls: InnerCalls, place: number, briefing: Briefing): Promise<void> {
  const {call, spec} = scope;
  const reviewer = spec.review?.[place] as ReviewerSpec;
  const provider = call.task.reviewers[place] as Provider;
  const where = briefing.work.places[place] as ReviewPlace;
  const setup = setupOf(scope, provider, where, briefing);
  const prompt = reviewerPrompt(briefing, where.root);
  const ask = async (text: string, resume?: string): ReturnType<InnerCalls['run']> => {
    const asked = await calls.run(provider, specOfReviewer(scope, reviewer, text, {...setup, resume}));
    if (asked) passOnRemarks(scope, asked.outcome);
    return asked;
  };
  const first = await ask(prompt);
  if (!first) return;
  const {error} = answerOf(first.outcome);
  const session = provider.supports.includes('resume') ? first.outcome.sessionId : undefined;
  const again = error?.code === 'OUTPUT_INVALID' && askingAgain(error.message);
  const last = again ? await ask(session === undefined ? `${prompt}\n\n${again}` : again, session) : first;
  if (!last) return;
  const answer = answerOf(last.outcome);
  const hasLooked = [first, last].some(
    ({number}) => scope.log.history.reviewers.get(number)?.history.transcript.hasRunTool,
  );
  if ('file' in briefing.work.patch && answer.findings && !hasLooked)
    call.warn(
      `The reviewer ${provider.name} used no tool, so it may not have read the patch, which it got as a file. Use another.`,
    );
  scope.note({type: 'reviewed', place, key: keyOf(reviewer), number: last.number, ...answer});
}

function setupOf(
  {spec, call}: Scope,
  {supports}: Provider,
  {root, cwd}: ReviewPlace,
  {work: {patch}}: Briefing,
): Partial<Setup> {
  const origin = call.task.spec.setup.cwd;
  const isApart = cwd !== spec.setup.cwd;
  // These lie in the state directory, which is hidden otherwise.
  const addDirs = [...('file' in patch ? [dirname(patch.file)] : []), ...(isApart && cwd !== root ? [root] : [])];
  return {
    cwd,
    ...(cwd !== origin && {origin}),
    ...(addDirs.length > 0 && supports.includes('addDirs') && spec.reviewPermissions !== 'full' && {addDirs}),
    ...(supports.includes('schema') && {schema: ANSWER_SCHEMA}),
    ...(supports.includes('skipInstructionFiles') && {skipInstructionFiles: true}),
  };
}

function passOnRemarks({call, note}: Scope, {provider, warnings, denials}: Outcome): void {
  for (const warning of warnings) call.warn(`The reviewer ${provider}: ${warning.replace(ADVICE, '') || warning}`);
  for (const {tool, detail} of denials) note({type: 'denial', tool: `${tool} of the reviewer ${provider}`, detail});
}
