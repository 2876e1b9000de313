import {mkdirSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {Client} from '@modelcontextprotocol/client';
import {fromJsonSchema} from '@modelcontextprotocol/server';
import {StdioServerTransport} from '@modelcontextprotocol/server/stdio';
import {execa} from 'execa';
import {expect, onTestFinished} from 'vitest';
import {CLI, scratchFolder} from '../rig/command.js';
import {fixture} from '../rig/stand-in.js';

export const agent = {bin: process.execPath, args: [fixture('turn/obeys')]};

export function homeWith(config = {}) {
  const home = scratchFolder();
  for (const folder of ['.config/subagent-bridge', 'project/inner', 'project-2'])
    mkdirSync(join(home, folder), {recursive: true});
  const content = JSON.stringify({agents: {codex: agent}, ...config});
  writeFileSync(join(home, '.config/subagent-bridge/config.json'), content);
  return home;
}

export async function connect(
  flags: string[] = [],
  home = homeWith(),
  client = new Client({name: 'test', version: '1'}),
) {
  const cwd = join(home, 'project');
  const env = {PATH: process.env.PATH, HOME: home};
  const server = execa(process.execPath, [CLI, 'mcp', ...flags], {cwd, env, extendEnv: false, reject: false});
  onTestFinished(async () => {
    server.kill();
    await server;
  });
  // The framing is the same both ways, and this transport leaves the process to the test.
  await client.connect(new StdioServerTransport(server.stdout, server.stdin));
  const {tools} = await client.listTools();
  const toolNamed = (tool: string) => tools.find(({name}) => name === `subagent_${tool}`);
  const call = async (tool: string, input: Record<string, unknown>, options = {}) => {
    const result = await client.callTool({name: `subagent_${tool}`, arguments: input}, options);
    const data = result.structuredContent as Record<string, unknown>;
    // Some clients check a failed call's reply too.
    if (data) expect(data).toEqual(expect.schemaMatching(fromJsonSchema(toolNamed(tool).outputSchema)));
    return {data, isError: result.isError, text: (result.content[0] as {text: string}).text};
  };
  const outcome = async (id: unknown, tool = 'wait'): ReturnType<typeof call> => {
    const result = await call(tool, {id});
    return result.data.state === 'running' ? outcome(id) : result;
  };
  /** Starts a call that never ends, and resolves once its progress shows that it works. */
  const hold = (signal?: AbortSignal) =>
    new Promise<string>(resolve => {
      const onprogress = ({message = ''}) => message.endsWith(': make') && resolve(message.split(':')[0] as string);
      call('codex', {prompt: 'stream so far\ntool make'}, {signal, onprogress}).catch(() => {});
    });
  return {server, client, toolNamed, call, outcome, hold, home, cwd};
}
