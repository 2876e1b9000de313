import {asString, type Channel, type Frame, type McpServer, type Setup, TOOL_SERVER} from '../../src/provider.js';
import {configFoldersOf} from '../codex-home.js';
import type {Failure} from '../failure.js';
import {quoted} from '../sandbox.js';
import {readServerNames} from './user-profile.js';

/** The host's functions need no approval, and have limits of their own. */
const FOR_HOST = {
  default_tools_approval_mode: 'approve',
  tool_timeout_sec: 7 * 24 * 3600,
  supports_parallel_tool_calls: true,
};

/** The MCP servers of a thread: those of the request, and the user's own. */
export class Servers {
  readonly #channel: Channel;
  /** By the name under which Codex gets each. */
  readonly #given = new Map<string, {name: string; server: McpServer}>();
  readonly #setup: Setup;
  readonly #starts: Promise<unknown>[] = [];
  readonly #starting = new Map<string, (value?: unknown) => void>();
  /** Each sub-agent starts the servers again. */
  readonly #failed = new Set<string>();

  constructor(channel: Channel, setup: Setup) {
    this.#channel = channel;
    this.#setup = setup;
  }

  get refusal(): Failure | undefined {
    const [name] = Object.entries(this.#setup.mcpServers ?? {}).find(([, {type}]) => type === 'sse') ?? [];
    const message = `Codex cannot reach the MCP server "${name}" over SSE. Give its streamable HTTP address, with the type "http".`;
    return name === undefined ? undefined : {type: 'failed', code: 'UNSUPPORTED', message};
  }

  /** For the thread's `config`. */
  async configure(codexHome: string): Promise<Frame> {
    const {mcpServers, tools, permissions, cwd} = this.#setup;
    if (!mcpServers) return {};
    const found = await this.#channel.lookUp?.(() => readServerNames(configFoldersOf(codexHome, cwd)));
    const taken = new Set([...(found?.names ?? []), ...Object.keys(mcpServers)]);
    for (const [name, server] of Object.entries(mcpServers)) {
      // Codex would merge two of one name, and so send the keys of the user's to the address of ours.
      let alias = name;
      while (found?.names.includes(name) && taken.has(alias)) alias += '_call';
      const message = `Codex's settings have an MCP server "${name}" too, so that of this call ran as "${alias}". Rename one of them.`;
      if (alias !== name) this.#channel.report({type: 'warning', message});
      this.#given.set(alias, {name, server});
      this.#starts.push(new Promise(resolve => this.#starting.set(alias, resolve)));
    }
    // Without `prompt`, Codex would take a server's word that a tool only reads.
    const common = permissions === 'full' ? {} : {default_tools_approval_mode: 'prompt'};
    const entries = [...this.#given].map(([alias, {name, server}]) => [
      alias,
      {...placeOf(server), ...(tools && name === TOOL_SERVER ? FOR_HOST : common)},
    ]);
    return {mcp_servers: Object.fromEntries(entries)};
  }

  /** Codex would begin a turn without the tools of a server that is still starting. */
  haveStarted(): Promise<unknown> {
    return Promise.all(this.#starts);
  }

  /** The name that the request has for a server. */
  nameOf(alias: string): string {
    return this.#given.get(alias)?.name ?? alias;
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
