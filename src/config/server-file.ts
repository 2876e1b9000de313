import {invalid} from '../base/errors.js';
import {homeIn, withHome} from '../home.js';
import {pathOf} from '../request/folder.js';
import type {CallRequest} from '../request/request.js';
import {asObject, isObject} from '../wire/shape.js';
import {readJsonFile} from './json-file.js';

/** `${NAME}` and `${NAME:-default}` as Claude Code has them, and the `${env:NAME}` of editors. */
const VARIABLE = /\$\{(?:env:)?([^}]*?)(?::-([^}]*))?\}/g;

/** The servers of a file such as `.mcp.json`, with its variables filled in. VS Code calls the object `servers`. */
export async function readServerFile(path: string, cwd = '.'): Promise<CallRequest['mcpServers']> {
  const {mcpServers, servers = mcpServers} = asObject(await readJsonFile(path));
  const given = mcpServers ?? servers;
  if (!isObject(given))
    throw invalid(`${path} names no MCP servers. Its form is {"mcpServers": {"docs": {"command": "..."}}}.`);
  const variables: NodeJS.ProcessEnv = {...process.env, workspaceFolder: pathOf(cwd), userHome: homeIn()};
  const lookUp = (_all: string, name: string, usual: string | undefined): string => {
    const value = usual === undefined ? variables[name] : variables[name] || usual;
    if (value === undefined) throw invalid(`${path} uses the variable ${name}, which is not set. Set it.`);
    return value;
  };
  const fillIn = (_key: string, value: unknown): unknown => {
    if (asObject(value).disabled === true || asObject(value).enabled === false) return {disabled: true};
    return typeof value === 'string' ? withHome(value).replace(VARIABLE, lookUp) : value;
  };
  return JSON.parse(JSON.stringify(given, fillIn));
}
