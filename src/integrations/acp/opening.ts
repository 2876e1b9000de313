import {isAbsolute} from 'node:path';
import type {McpServer, NewSessionRequest} from '@agentclientprotocol/sdk';
import {invalid} from '../../base/errors.js';
import type {SessionRequest} from '../../index.js';
import {ACP_SESSION} from '../../request/recorded.js';

/** What the client says of a session that it opens. */
export type Opening = Pick<NewSessionRequest, 'cwd' | 'additionalDirectories'> & {mcpServers?: McpServer[]};

/** The client is the user, so its folders and servers are taken as if they were flags. */
export function requestFor(id: string, opening: Opening, flags: SessionRequest): SessionRequest {
  const {cwd, additionalDirectories = [], mcpServers = []} = opening;
  const relative = [cwd, ...additionalDirectories].find(path => !isAbsolute(path));
  if (relative !== undefined) throw invalid(`The folder "${relative}" must be given as an absolute path.`);
  const servers = {...flags.mcpServers};
  for (const server of mcpServers) {
    let name = plainName(server.name);
    while (Object.hasOwn(servers, name)) name += '-2';
    servers[name] = entryOf(server);
  }
  return {
    ...flags,
    cwd,
    approvals: undefined,
    addDirs: [...(flags.addDirs ?? []), ...additionalDirectories],
    mcpServers: servers,
    metadata: {...flags.metadata, [ACP_SESSION]: id},
  };
}

/** An editor may call a server anything, but it becomes part of its tools' names. */
function plainName(name: string): string {
  return (
    name
      .replace(/[^\w-]+|__+/g, '-')
      .replace(/^[_-]+/, '')
      .slice(0, 48) || 'server'
  );
}

function entryOf(server: McpServer): NonNullable<SessionRequest['mcpServers']>[string] {
  const byName = (pairs: {name: string; value: string}[]): Record<string, string> =>
    Object.fromEntries(pairs.map(({name, value}) => [name, value]));
  if ('command' in server) return {command: server.command, args: server.args, env: byName(server.env)};
  if ('url' in server) return {type: server.type, url: server.url, headers: byName(server.headers)};
  throw invalid(`The MCP server "${server.name}" has neither a command nor a URL.`);
}
