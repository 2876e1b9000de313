import type {McpServer as AcpServer, AgentCapabilities, ContentBlock} from '@agentclientprotocol/sdk';
import {asObject, type Channel, type Setup} from '../../src/provider.js';
import type {Dialect, OpenSession} from './agents/dialect.js';
import {Unsupported} from './failures.js';
import {type Greeting, offers} from './greeting.js';
import {fieldsOf} from './protocol.js';

/** Throws unless the agent has said that it takes all that the call brings. */
export function checkOffered(greeting: Greeting, dialect: Dialect, setup: Setup, knowsEarlierCost: boolean): void {
  const {addDirs, images, mcpServers = {}, budget, fork, systemPrompt} = setup;
  const {promptCapabilities, mcpCapabilities, sessionCapabilities} = fieldsOf<AgentCapabilities>(
    greeting.agentCapabilities,
  );
  // The bridge's sandbox opens them to its commands.
  if (addDirs && setup.heldBy !== 'bridge' && !offers(greeting, 'additionalDirectories'))
    throw new Unsupported(
      'This agent takes no further folders. Leave out --add-dir (`addDirs`), or work in one that holds them all.',
    );
  if (fork && !offers(greeting, 'fork'))
    throw new Unsupported('This agent cannot fork a session. Leave out --fork (`fork`).');
  if (systemPrompt !== undefined && !asObject(asObject(asObject(sessionCapabilities).systemPrompt).mode).override)
    throw new Unsupported(
      'This agent cannot replace its system prompt. Add to it with --instructions (`instructions`) instead.',
    );
  if (images && asObject(promptCapabilities).image !== true)
    throw new Unsupported('This agent takes no pictures. Leave out --image (`images`).');
  for (const [name, {type}] of Object.entries(mcpServers)) {
    if (type !== 'stdio' && asObject(mcpCapabilities)[type] !== true)
      throw new Unsupported(
        `This agent cannot reach the MCP server "${name}" over ${type}. Give one that it starts, with "command".`,
      );
  }
  // The cost of a resumed session includes that of the calls before.
  if (budget?.maxCostUsd !== undefined && (dialect.givesNoCost || !knowsEarlierCost))
    throw new Unsupported(
      'This agent gives no cost for such a call, so it cannot be held to --max-cost (`maxCostUsd`). Use --max-tokens instead.',
    );
}

/** Warns if the agent would leave the call's pictures out, of which it would tell only its model. */
export async function checkPictures({pictures}: Dialect, session: OpenSession): Promise<void> {
  if (!pictures || (await pictures.reachModel(session))) return;
  const message = `The model may not have seen the pictures: the agent leaves them out unless it knows that "${session.model}" takes them. Choose another with --model, or ${pictures.fix}.`;
  session.channel.report({type: 'warning', message});
}

export function serversOf({mcpServers = {}}: Setup): AcpServer[] {
  const pairs = (values: Record<string, string>): {name: string; value: string}[] =>
    Object.entries(values).map(([name, value]) => ({name, value}));
  return Object.entries(mcpServers).map(([name, server]) =>
    server.type === 'stdio'
      ? {name, command: server.command, args: server.args, env: pairs(server.env)}
      : {name, type: server.type, url: server.url, headers: pairs(server.headers)},
  );
}

export function picturesOf({images = []}: Setup): ContentBlock[] {
  return images.map(({mediaType, data}) => ({type: 'image', mimeType: mediaType, data}));
}

/** Some agents would begin their turn while the server of the host's functions is still starting. */
export async function awaitTools(channel: Channel, {serversFix}: Dialect, {tools = {}}: Setup): Promise<void> {
  if ((await channel.toolsListed?.()) !== false) return;
  const hasFunctions = Object.keys(tools).length > 0;
  const problem = `The agent has not started ${hasFunctions ? 'the MCP server that gives it `tools`' : "the call's MCP servers"}.`;
  if (serversFix && hasFunctions) throw new Unsupported(`${problem} ${serversFix}`);
  const fix = serversFix ?? 'Unless it does so at the prompt, its model has none of them.';
  channel.report({type: 'warning', message: `${problem} ${fix}`});
}
