import {asData} from 'subagent-bridge';

const VERDICT = {
  type: 'object',
  properties: {approved: {type: 'boolean'}, problems: {type: 'array', items: {type: 'string'}}},
  required: ['approved', 'problems'],
  additionalProperties: false,
};

const MAX_PATCH_LENGTH = 200_000;

/**
 * One agent changes the repository and the other reviews, until approval or the round limit.
 *
 * It keeps no state of its own. Each call's id follows from `name` and its place in the loop, and each request from
 * the outcomes before it. So a second run gets the finished steps from the journal, and goes on from there.
 */
export async function reviewLoop({bridge, name, task, cwd, rounds, writer, reviewer, tries = 5, onCall = () => {}}) {
  const sessions = {};
  /** Of the writer's calls since the last review. One that was cut off has a patch too. */
  const patches = [];

  async function step(round, role, request) {
    let resume = sessions[role];
    for (let attempt = 1, failures = 0; ; attempt++) {
      const id = `${name}-${round}-${role}-${attempt}`;
      const isOld = (await bridge.get(id)) !== undefined;
      const call = bridge.start({...request, id, cwd, resume, label: name});
      onCall(call, {round, role, isOld});
      const outcome = await call.outcome;
      if (outcome.changes?.files.length) patches.push(await bridge.diff(id));
      if (outcome.ok) {
        sessions[role] = outcome.sessionId;
        return outcome;
      }
      const {code, message} = outcome.error;
      // A failure of an earlier run does not count against this one.
      const givesUp = !isOld && (outcome.kind === 'teardown-failure' || ++failures === tries);
      if (givesUp || code === 'ID_CONFLICT') throw new Error(`${id}: ${code}: ${message}`);
      // An agent that died at once may not have saved its session.
      resume = code === 'SESSION_NOT_FOUND' ? undefined : (outcome.sessionId ?? resume);
    }
  }

  let problems = [];
  for (let round = 1; round <= rounds; round++) {
    const work = round === 1 ? 'Do it.' : `Fix what the review found:\n${asData(problems.join('\n'), 'the reviewer')}`;
    const prompt = `Task: ${task}\n\nRound ${round}. ${work}`;
    const change = await step(round, 'write', {provider: writer, prompt, permissions: 'workspace-write'});

    const question = `Task: ${task}\n\nRound ${round}. Review the uncommitted changes. Their author says:\n${asData(change.text, 'the author')}`;
    const review = {provider: reviewer, prompt: question + shown(patches.splice(0).join('')), schema: VERDICT};
    const {structured} = await step(round, 'review', review);
    if (structured.approved) return {approved: true, rounds: round, problems: []};
    problems = structured.problems;
  }
  return {approved: false, rounds, problems};
}

function shown(patch) {
  const rest = patch.length > MAX_PATCH_LENGTH ? '\n(The patch goes on. Read the rest in the repository.)' : '';
  return patch && `\n\nThis round's patch:\n${asData(patch.slice(0, MAX_PATCH_LENGTH), 'git')}${rest}`;
}
