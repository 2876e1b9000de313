import {spawn} from 'node:child_process';
import {once} from 'node:events';
import {createInterface} from 'node:readline';
import {PROTOCOL_FLAGS} from '../../../providers/claude-code/flags.js';
import type {Job} from './race.js';

const FLAGS = [...PROTOCOL_FLAGS, '--setting-sources=user', '--strict-mcp-config'];

/** The least that gets an answer out of `claude`: no handshake, no deadline, and no look at what it left running. */
export async function bareClaude(
  {bin, cwd, env, prompt}: Pick<Job, 'bin' | 'cwd' | 'env' | 'prompt'>,
  schema?: object,
): Promise<string> {
  const flags = schema ? [...FLAGS, '--json-schema', JSON.stringify(schema)] : FLAGS;
  const child = spawn(bin, flags, {cwd, env, stdio: ['pipe', 'pipe', 'ignore']});
  const exited = once(child, 'exit');
  let text = '';

  child.stdin.write(`${JSON.stringify({type: 'user', message: {role: 'user', content: prompt}})}\n`);
  createInterface({input: child.stdout}).on('line', line => {
    const {type, result, structured_output: structured} = JSON.parse(line);
    if (type !== 'result') return;
    text = structured ? JSON.stringify(structured) : result;
    child.stdin.end();
  });
  await exited;
  return text;
}
