// Only a call with `tools` loads this, and with it the MCP package.
import type {Socket} from 'node:net';
import {Server, type ServerContext, type Tool} from '@modelcontextprotocol/server';
import {StdioServerTransport, serveStdio} from '@modelcontextprotocol/server/stdio';
import type {Clock} from '../../base/clock.js';
import {type Setup, TOOL_SERVER} from '../../contract.js';
import {CLIENT_INFO} from '../../version.js';
import type {CallTool} from './run.js';

/** Some agents give up on a tool that has been silent for a minute. */
const PROGRESS_MS = 20_000;
/** Or Claude Code's model would have to search for the tool. */
const _meta = {'anthropic/alwaysLoad': true};

type Offer = {tools: NonNullable<Setup['tools']>; call: CallTool; onListed(): void};

export function serveTools(client: Socket, {tools, call, onListed}: Offer, clock: Clock): void {
  const listed = Object.entries(tools).map(([name, {description, input}]) => ({
    name,
    description,
    inputSchema: input as Tool['inputSchema'],
    _meta,
  }));
  const create = (): Server => {
    const server = new Server({name: TOOL_SERVER, version: CLIENT_INFO.version}, {capabilities: {tools: {}}});
    server.setRequestHandler('tools/list', () => {
      onListed();
      return {tools: listed};
    });
    server.setRequestHandler('tools/call', ({params}, context) =>
      call(params.name, params.arguments ?? {}, context.mcpReq.signal).finally(showProgress(context, clock)),
    );
    return server;
  };
  serveStdio(create, {transport: new StdioServerTransport(client, client)});
}

/** Gives the way to stop. */
function showProgress({mcpReq}: ServerContext, clock: Clock): () => void {
  const progressToken = mcpReq._meta?.progressToken;
  let callOff: (() => void) | undefined;
  const wait = (progress: number): void => {
    if (progressToken === undefined) return;
    callOff = clock.after(PROGRESS_MS, () => {
      mcpReq.notify({method: 'notifications/progress', params: {progressToken, progress}}).catch(() => {});
      wait(progress + 1);
    });
  };
  wait(1);
  return () => callOff?.();
}
