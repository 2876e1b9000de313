import {type AgentRefusal, asString, type JsonRpc, type Setup} from '../../src/provider.js';
import type {Dialect} from './agents/dialect.js';
import {AUTH_REQUIRED, METHOD_NOT_FOUND, Unsupported} from './failures.js';
import {type Greeting, resumeMethodsOf} from './greeting.js';
import {serversOf} from './inputs.js';
import type {AgentMethod} from './protocol.js';
import type {Opened} from './settings.js';

/** Begins, resumes or forks the call's session. */
export async function openSession(
  rpc: JsonRpc,
  greeting: Greeting,
  dialect: Dialect,
  setup: Setup,
): Promise<{sessionId: string; opened: Opened}> {
  const {cwd, resume, fork, systemPrompt, addDirs: additionalDirectories} = setup;
  const params = {
    sessionId: resume,
    cwd,
    additionalDirectories,
    mcpServers: serversOf(setup),
    systemPrompt:
      systemPrompt === undefined ? undefined : {mode: 'override', content: [{type: 'text', text: systemPrompt}]},
    _meta: dialect.sessionMeta?.(setup),
  };
  const [method, fallback] = methodsFor(setup, greeting);
  if (!method) throw new Unsupported('This agent cannot resume a session. Leave out `resume` to start a new one.');
  const opened: Opened = await rpc.request(method, params).catch((refusal: AgentRefusal) => {
    // An agent may offer session/resume and still refuse it.
    if (!fallback || refusal.code === AUTH_REQUIRED) throw refusal;
    return rpc.request(fallback, params).catch((second: AgentRefusal) => {
      throw second.code === METHOD_NOT_FOUND ? refusal : second;
    });
  });
  const sessionId = (!fork && resume) || asString(opened.sessionId);
  if (!sessionId) throw new Error('The agent opened a session without an id.');
  return {sessionId, opened};
}

function methodsFor({resume, fork}: Setup, greeting: Greeting): AgentMethod[] {
  if (resume === undefined) return ['session/new'];
  return fork ? ['session/fork'] : resumeMethodsOf(greeting);
}
