import {type Setup, TOOL_SERVER} from '../src/provider.js';

/** Whether this is the name of one of the host's functions, in the form in which most agents name a server's tool. */
export function isHostTool(name: string, {tools = {}}: Setup): boolean {
  const start = `mcp__${TOOL_SERVER}__`;
  return name.startsWith(start) && Object.hasOwn(tools, name.slice(start.length));
}
