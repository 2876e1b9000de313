import {spawn} from 'node:child_process';
import {once} from 'node:events';
import {Readable, Writable} from 'node:stream';
import {client, ndJsonStream} from '@agentclientprotocol/sdk';
import {onTestFinished} from 'vitest';
import {CLI} from '../rig/command.js';

/** Starts `subagent-bridge acp`, with the protocol's own SDK as its client. `answer` gives the id of an option. */
export async function connect(words: string[], env: object, answer = _question => 'deny') {
  const server = spawn(process.execPath, [CLI, 'acp', ...words], {env, cwd: '/', stdio: ['pipe', 'pipe', 'inherit']});
  const exited = once(server, 'exit');
  const leave = () => {
    server.stdin.end();
    return exited;
  };
  onTestFinished(leave);
  const updates = [];
  const {agent} = client({name: 'test'})
    .onNotification('session/update', ({params}) => void updates.push(params.update))
    .onRequest('session/request_permission', async ({params}) => ({
      outcome: {outcome: 'selected', optionId: await answer(params)},
    }))
    .connect(ndJsonStream(Writable.toWeb(server.stdin), Readable.toWeb(server.stdout)));
  const greeting = await agent.request('initialize', {protocolVersion: 1, clientCapabilities: {}});
  const open = async (cwd, more = {}) => (await agent.request('session/new', {cwd, mcpServers: [], ...more})).sessionId;
  const prompt = (sessionId, text) =>
    agent.request('session/prompt', {sessionId, prompt: typeof text === 'string' ? [{type: 'text', text}] : text});
  const textOf = (kind = 'agent_message_chunk') =>
    updates.flatMap(({sessionUpdate, content}) => (sessionUpdate === kind ? content.text : []));
  return {server, agent, greeting, updates, open, prompt, textOf, leave};
}
