import {asObject, asString, type Channel, type Setup} from '../../src/provider.js';
import {quoted} from '../sandbox.js';
import type {Control} from './control.js';

/** By a request, since `--mcp-config` would put their secrets into the process list or into a file. */
export async function startServers(control: Control, channel: Channel, {mcpServers}: Setup): Promise<void> {
  if (!mcpServers) return;
  // Otherwise the model would have to search for their tools.
  const entries = Object.entries(mcpServers).map(([name, server]) => [name, {...server, alwaysLoad: true}]);
  const {errors} = await control.request('mcp_set_servers', {servers: Object.fromEntries(entries)});
  for (const [name, error] of Object.entries(asObject(errors))) {
    const message = `The MCP server "${name}" did not start, so its tools were missing. Repair or disable it in --mcp-config (\`mcpServers\`). Claude Code said: ${quoted(asString(error))}.`;
    channel.report({type: 'warning', message});
  }
}
