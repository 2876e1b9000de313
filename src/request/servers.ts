// No message here quotes a value, since any may be a secret.
import {createHash} from 'node:crypto';
import {invalid} from '../base/errors.js';
import type {McpServer} from '../contract.js';
import type {Frame} from '../outcome/facts.js';
import {isObject} from '../wire/shape.js';
import {text} from './value-types.js';

/** A server's values, by what stands for each in the `Spec` and in recorded frames. */
export type Secrets = Record<string, string>;

const TYPES: Record<string, McpServer['type']> = {
  stdio: 'stdio',
  http: 'http',
  'streamable-http': 'http',
  streamableHttp: 'http',
  sse: 'sse',
};
/** Fields of other clients that would change how a server starts. */
const UNCARRIED = ['cwd', 'envFile', 'headersHelper'];

/** Takes the usual `mcpServers` object apart, into what may be stored and what may not. */
export function checkServers(given: Frame): {servers: Record<string, McpServer>; secrets: Secrets; warnings: string[]} {
  const secrets: Secrets = {};
  const warnings: string[] = [];
  const servers = Object.entries(given).flatMap(([name, entry]): [string, McpServer][] => {
    // It becomes part of its tools' names.
    if (!/^[a-z\d][\w-]{0,63}$/i.test(name) || name.includes('__'))
      throw invalid(`The MCP server ${JSON.stringify(name)} needs a name of letters, digits, "-" and single "_".`);
    if (!isObject(entry)) throw invalid(`The MCP server "${name}" must be an object with "command" or "url".`);
    if (entry.disabled === true || entry.enabled === false) return [];
    for (const field of UNCARRIED.filter(each => each in entry))
      warnings.push(
        `The MCP server "${name}" is started without its "${field}". Put that into a script that starts it.`,
      );
    return [[name, withStandIns(name, serverOf(name, entry), secrets)]];
  });
  return {servers: Object.fromEntries(servers), secrets, warnings};
}

function serverOf(name: string, entry: Frame): McpServer {
  const bad = (field: string, expects: string): Error =>
    invalid(`The MCP server "${name}" needs "${field}" as ${expects}.`);
  const stringsIn = (field: string): Record<string, string> => {
    const values = entry[field] ?? {};
    if (!isObject(values) || !Object.values(values).every(isScalar)) throw bad(field, 'an object of strings');
    return Object.fromEntries(Object.entries(values).map(([key, value]) => [key, String(value)]));
  };
  const {command, args = [], url = entry.httpUrl ?? entry.serverUrl} = entry;
  const type = entry.type ?? (url === undefined ? 'stdio' : 'http');
  const kind = typeof type === 'string' && Object.hasOwn(TYPES, type) ? TYPES[type] : undefined;
  if (!kind) throw bad('type', 'stdio, http or sse');
  if (kind === 'stdio') {
    if (!text('').accepts(command)) throw bad('command', 'the name of a program, or else a "url"');
    if (!Array.isArray(args) || !args.every(isScalar)) throw bad('args', 'a list of strings');
    return {type: kind, command: command as string, args: args.map(String), env: stringsIn('env')};
  }
  if (typeof url !== 'string' || !/^https?:/i.test(url) || !URL.canParse(url))
    throw bad('url', 'an http or https address');
  return {type: kind, url, headers: stringsIn('headers')};
}

function isScalar(value: unknown): boolean {
  return typeof value === 'string' ? !value.includes('\0') : typeof value === 'number' || typeof value === 'boolean';
}

function withStandIns(name: string, server: McpServer, secrets: Secrets): McpServer {
  const hide = (place: string, value: string): string => {
    const standIn = `<hidden ${name} ${place}>`;
    secrets[standIn] = value;
    return standIn;
  };
  const hideAll = (field: string, values: Record<string, string>): Record<string, string> =>
    Object.fromEntries(Object.entries(values).map(([key, value]) => [key, hide(`${field} ${key}`, value)]));
  // Another address or argument is another request, and a renewed key is not. So few digits confirm no guess.
  const mark = (value: string): string => createHash('sha256').update(value).digest('hex').slice(0, 4);
  if (server.type !== 'stdio')
    return {...server, url: hide(`url ${mark(server.url)}`, server.url), headers: hideAll('header', server.headers)};
  const args = server.args.map((arg, index) => hide(`arg ${index} ${mark(arg)}`, arg));
  return {...server, args, env: hideAll('env', server.env)};
}
