import {Codex} from '@openai/codex-sdk';
import type {Client} from '../job.js';

export const call: Client = async ({bin, cwd, prompt, sandboxed, timeoutMs, leavesEarly}, cancel, tell) => {
  const controller = new AbortController();
  cancel.addEventListener('abort', () => controller.abort());
  const deadline = setTimeout(() => controller.abort(), timeoutMs);
  const thread = new Codex({codexPathOverride: bin}).startThread({
    workingDirectory: cwd,
    skipGitRepoCheck: true,
    sandboxMode: sandboxed ? 'workspace-write' : 'danger-full-access',
    approvalPolicy: 'never',
  });
  try {
    // `run()` returns nothing when it throws, so streaming is the SDK's best chance to keep text.
    const {events} = await thread.runStreamed(prompt, {signal: controller.signal});
    for await (const event of events) {
      const item = 'item' in event ? event.item : undefined;
      // The last message is what `run()` gives as its `finalResponse`.
      if (item?.type === 'agent_message') tell({answer: item.text});
      if (item?.type === 'file_change') tell({files: item.changes.map(({path}) => path)});
      if (event.type === 'turn.failed') throw new Error(event.error.message);
      if (event.type === 'turn.completed' && leavesEarly) break;
    }
  } finally {
    clearTimeout(deadline);
  }
};
