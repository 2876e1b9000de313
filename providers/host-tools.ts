import {type Setup, TOOL_SERVER} from '../src/provider.js';

/** The host's functions, in the form in which most agents name a server's tool. */
export function hostToolsOf({tools = {}}: Setup): string[] {
  return Object.keys(tools).map(name => `mcp__${TOOL_SERVER}__${name}`);
}

export function isHostTool(name: string, setup: Setup): boolean {
  return hostToolsOf(setup).includes(name);
}
