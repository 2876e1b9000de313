import {asString, type Channel, type Frame, type McpServer, type Setup} from '../../src/provider.js';
import {quoted} from '../sandbox.js';
import type {Failure} from './failures.js';

/** The MCP servers of a thread: those of the request, and the user's own. */
export class Servers {
  /** Codex would begin a turn without the tools of a server that is still starting. */
  readonly haveStarted: Promise<unknown>;
  readonly #channel: Channel;
  readonly #given: Map<string, McpServer>;
  readonly #asksFirst: boolean;
  readonly #starting = new Map<string, (value?: unknown) => void>();
  /** Each sub-agent starts the servers again. */
  readonly #failed = new Set<string>();

  constructor(channel: Channel, {mcpServers = {}, permissions}: Setup) {
    this.#channel = channel;
    this.#given = new Map(Object.entries(mcpServers));
    this.#asksFirst = permissions !== 'full';
    const starts = Object.keys(mcpServers).map(name => new Promise(resolve => this.#starting.set(name, resolve)));
    this.haveStarted = Promise.all(starts);
  }

  get refusal(): Failure | undefined {
    const [name] = [...this.#given].find(([, {type}]) => type === 'sse') ?? [];
    const message = `Codex cannot reach the MCP server "${name}" over SSE. Give its streamable HTTP address, with the type "http".`;
    return name === undefined ? undefined : {type: 'failed', code: 'UNSUPPORTED', message};
  }

  /** For the thread's `config`. Without `prompt`, Codex would take a server's word that a tool only reads. */
  get config(): Frame {
    const common = {enabled: true, ...(this.#asksFirst && {default_tools_approval_mode: 'prompt'})};
    const entries = [...this.#given].map(([name, server]) => [name, {...placeOf(server), ...common}]);
    return entries.length === 0 ? {} : {mcp_servers: Object.fromEntries(entries)};
  }

  changed({name, status, error}: Frame): void {
    const server = asString(name);
    if (status !== 'starting') this.#starting.get(server)?.();
    if (status !== 'failed' || this.#failed.has(server)) return;
    this.#failed.add(server);
    const place = this.#given.has(server) ? '--mcp-config (`mcpServers`)' : "Codex's config.toml";
    const message = `The MCP server "${server}" did not start, so its tools were missing. Repair or disable it in ${place}. Codex said: ${quoted(asString(error))}.`;
    this.#channel.report({type: 'warning', message});
  }
}

function placeOf(server: McpServer): Frame {
  if (server.type !== 'stdio') return {url: server.url, http_headers: server.headers};
  return {command: server.command, args: server.args, env: server.env};
}
