import {query} from '@anthropic-ai/claude-agent-sdk';
import type {Client} from '../job.js';

export const call: Client = async ({bin, cwd, prompt, timeoutMs, leavesEarly}, cancel, tell) => {
  const abortController = new AbortController();
  cancel.addEventListener('abort', () => abortController.abort());
  const deadline = setTimeout(() => abortController.abort(), timeoutMs);
  const messages = query({
    prompt,
    options: {
      pathToClaudeCodeExecutable: bin,
      cwd,
      abortController,
      includePartialMessages: true,
      // `bypassPermissions` is refused to root.
      permissionMode: 'default',
      canUseTool: async (_name, updatedInput) => ({behavior: 'allow', updatedInput}),
    },
  });
  try {
    for await (const message of messages) {
      const event = message.type === 'stream_event' ? message.event : undefined;
      if (event?.type === 'content_block_delta' && event.delta.type === 'text_delta') tell({text: event.delta.text});
      if (message.type === 'result' && message.subtype === 'success') tell({answer: message.result});
      if (message.type === 'result' && message.is_error)
        throw new Error('result' in message ? message.result : message.subtype);
      if (message.type === 'result' && leavesEarly) break;
    }
  } finally {
    clearTimeout(deadline);
    messages.close();
  }
};
