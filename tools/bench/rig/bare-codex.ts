import {spawn} from 'node:child_process';
import {once} from 'node:events';
import {createInterface} from 'node:readline';
import type {CodexOptions} from '@openai/codex-sdk';
import type {Job} from './race.js';

type CodexJob = Pick<Job, 'bin' | 'prompt'> & Partial<Job>;

/** Hides a path, as the bridge hides its state directory. Codex then looks at each file through its sandbox. */
export function hidingPath(profile: string): NonNullable<CodexOptions['config']> {
  return {
    default_permissions: 'own',
    permissions: {own: {extends: profile, filesystem: {'/nonexistent/hidden': 'deny'}}},
  };
}

export async function bareCodex(job: CodexJob): Promise<string> {
  return (await bareCodexTurn(job, ':read-only')).text;
}

/** The least that gets an answer out of `codex app-server`: no deadline, and no look at what it left running. */
export async function bareCodexTurn(
  {bin, cwd, env, prompt}: CodexJob,
  profile: string,
  resume?: string,
): Promise<{text: string; threadId: string}> {
  const settings = {approvalPolicy: 'never', permissions: 'own', config: hidingPath(profile)};
  const child = spawn(bin, ['app-server', '--stdio'], {cwd, env, stdio: ['pipe', 'pipe', 'ignore']});
  const exited = once(child, 'exit');
  const send = (frame: object): boolean => child.stdin.write(`${JSON.stringify(frame)}\n`);
  let [text, threadId] = ['', ''];

  send({
    id: 1,
    method: 'initialize',
    params: {clientInfo: {name: 'bare', version: '0'}, capabilities: {experimentalApi: true}},
  });
  createInterface({input: child.stdout}).on('line', line => {
    const {id, result, error, method, params} = JSON.parse(line);
    if (error || method === 'turn/completed') {
      child.stdin.end();
    } else if (method === 'item/agentMessage/delta') {
      text += params.delta;
    } else if (id === 1) {
      send({method: 'initialized'});
      // The same history mode and profile as the bridge asks for, so that the difference is the bridge's own cost.
      const params = {...settings, ...(resume ? {threadId: resume} : {historyMode: 'legacy'})};
      send({id: 2, method: resume ? 'thread/resume' : 'thread/start', params});
    } else if (id === 2) {
      threadId = result.thread.id;
      send({id: 3, method: 'turn/start', params: {threadId, input: [{type: 'text', text: prompt}]}});
    }
  });
  await exited;
  return {text, threadId};
}
