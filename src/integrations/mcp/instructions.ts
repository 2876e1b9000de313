import type {Settings} from './settings.js';

/** A client puts this in front of its model in every conversation, so it is short. */
export function instructionsFor({permissions}: Settings): string {
  const editing =
    'For edits, pass permissions workspace-write and worktree true. Read the result with subagent_diff, have it reviewed with subagent_review, and finish with subagent_apply.';
  return [
    'These tools hand a task to another coding agent. Delegate when the user names an agent, for a second opinion or a review, and for a large task that stands by itself. Do small things yourself.',
    'The agent sees nothing of this conversation, so put the whole task in the prompt.',
    'A call can take many minutes. While its state is "running", call subagent_wait with its id, and never start the task again.',
    'Long replies come in pages: do what "next" says. To follow up or have findings fixed, call subagent_continue.',
    permissions === 'read-only' ? 'The level of every call is read-only.' : editing,
  ].join('\n');
}
