// How an agent reaches the host's functions. Every agent can start an MCP server, so it starts `bin/relay.ts`, which leads here.

import {timingSafeEqual} from 'node:crypto';
import {once} from 'node:events';
import {createServer, type Server, type Socket} from 'node:net';
import {Latch, within} from '../../base/clock.js';
import {type McpServer, type Setup, TOOL_SERVER} from '../../contract.js';
import {ownProgram} from '../../own-files.js';
import type {Platform, PrivateAddress} from '../../process/platform.js';
import type {System} from '../../process/system.js';
import type {Secrets} from '../../request/servers.js';
import type {CallTool} from './run.js';

const ADDRESS = `<hidden ${TOOL_SERVER} address>`;
const KEY = `<hidden ${TOOL_SERVER} key>`;
const LISTING_MS = 10_000;

/** The entry of `mcpServers`. An option for Node in the agent's environment is not meant for it. */
export function relayEntry(platform: Platform): McpServer {
  const [command, ...args] = platform.commandFor(ownProgram('relay'));
  const env = {
    SUBAGENT_BRIDGE_TOOL_KEY: KEY,
    NODE_OPTIONS: '',
    ...('electron' in process.versions && {ELECTRON_RUN_AS_NODE: '1'}),
  };
  return {type: 'stdio', command, args: [...args, ADDRESS], env};
}

/** Serves one agent, and its sub-agents. Only whoever has been given its key is answered. It keeps no host alive. */
export class ToolServer {
  /** As `toolsListed` of a channel. */
  readonly listed: () => Promise<boolean>;
  readonly #listing = new Latch<boolean>();
  readonly #address: PrivateAddress;
  readonly #key: string;
  readonly #server: Server;
  readonly #clients = new Set<Socket>();

  static async open(tools: NonNullable<Setup['tools']>, call: CallTool, system: System): Promise<ToolServer> {
    // It takes as long to load as the agent takes to start, so the two go side by side.
    const loading = import('./mcp.js');
    loading.catch(() => {});
    const opened: ToolServer = new ToolServer(system, async client =>
      (await loading).serveTools(client, {tools, call, onListed: () => opened.#listing.open(true)}, system.clock),
    );
    await once(opened.#server, 'listening').catch(error => {
      opened.close();
      throw error;
    });
    return opened;
  }

  private constructor({platform, random, newToken, clock}: System, serve: (client: Socket) => Promise<void>) {
    this.listed = async () => (await within(clock, LISTING_MS, this.#listing.opened)) === true;
    this.#address = platform.privateAddress(newToken());
    this.#key = random.uuid();
    this.#server = createServer(client => {
      this.#clients.add(client.unref());
      client.on('error', () => {}).on('close', () => this.#clients.delete(client));
      this.#awaitKey(client, () => void serve(client).catch(() => client.destroy()));
    });
    this.#server
      .on('error', () => {})
      .listen(this.#address.path)
      .unref();
  }

  /** What the agent gets in the place of the stand-ins of `relayEntry`. */
  get secrets(): Secrets {
    return {[ADDRESS]: this.#address.path, [KEY]: this.#key};
  }

  /** What a sandbox around the agent has to show. */
  get paths(): string[] {
    return [ownProgram('relay'), this.#address.folder ?? []].flat();
  }

  close(): void {
    this.#listing.open(false);
    this.#server.close();
    for (const client of this.#clients) client.destroy();
    this.#address.remove();
  }

  #awaitKey(client: Socket, accept: () => void): void {
    const key = Buffer.from(this.#key);
    const look = (): void => {
      const given: Buffer | null = client.read(key.length);
      if (!given) return;
      client.off('readable', look);
      if (given.length === key.length && timingSafeEqual(given, key)) accept();
      else client.destroy();
    };
    client.on('readable', look);
  }
}
