// The files in surface/ are what users rely on. After a change that is meant, run vitest with --update.
import {readFileSync} from 'node:fs';
import {join, resolve} from 'node:path';
import {Client} from '@modelcontextprotocol/client';
import {StdioClientTransport} from '@modelcontextprotocol/client/stdio';
import {API, ModuleKind, SymbolFlags, type Type} from 'typescript/sync';
import {expect, onTestFinished, test} from 'vitest';
import {EXIT} from '../../src/cli/exit-codes.js';
import {CLI, commandLine, scratchFolder} from '../rig/command.js';

const manifest = JSON.parse(readFileSync('package.json', 'utf8'));
const entries = Object.entries<{types: string; default: string}>(manifest.exports).filter(([, {types}]) => types);

/** Fields whose own fields or values are pinned too, since their types are not exported. */
const OPENED = ['kind', 'turn', 'type', 'state', 'process', 'range', 'timings', 'watchdog'];

const section = (title: string, items: string[]) => [title, ...items.map(item => `  ${item}`), ''].join('\n');
const sorted = (names: string[]) => [...new Set(names)].sort();

test('the entry points keep their values, their types and the fields of those', async () => {
  const api = new API({cwd: process.cwd()});
  onTestFinished(() => api.close());
  const files = entries.map(([, {types}]) => resolve(types));
  const {checker} = api.createProgram(files, {module: ModuleKind.NodeNext, strict: true, types: ['node']}).getProject();

  const membersOf = (type: Type): string[] => {
    if (type.isUnionType()) return type.getTypes().flatMap(membersOf);
    if (type.isStringLiteralType()) return [`'${type.value}'`];
    if (!type.isObjectType() && !type.isIntersectionType()) return [];
    return checker
      .getPropertiesOfType(type)
      .filter(({name}) => !name.startsWith('__@'))
      .flatMap(field => [
        field.flags & SymbolFlags.Optional ? `${field.name}?` : field.name,
        ...(OPENED.includes(field.name) ? membersOf(checker.getTypeOfSymbol(field)) : []).map(
          inner => `${field.name}: ${inner}`,
        ),
      ]);
  };

  const sections = [];
  for (const [entry, paths] of entries) {
    const values = Object.keys(await import(resolve(paths.default)));
    const exported = checker.getExportsOfModule(checker.getSymbolOfSourceFile(resolve(paths.types)));
    expect(exported.map(({name}) => name)).toEqual(expect.arrayContaining(values));
    const types = exported
      .filter(({name}) => !values.includes(name))
      .map(symbol => {
        const original = symbol.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
        return [`type ${symbol.name}`, ...sorted(membersOf(checker.getDeclaredTypeOfSymbol(original)))].join('\n    ');
      });
    sections.push(section(join(manifest.name, entry), [...sorted(values), ...sorted(types)]));
  }
  await expect(sections.join('\n')).toMatchFileSnapshot('surface/library.txt');
});

test('the command keeps its commands and their flags', async () => {
  const cli = commandLine();
  const listedBy = async (args: string[], pattern: RegExp) => (await cli(args)).stdout.match(pattern) ?? [];
  const sections = [];
  for (const name of sorted(await listedBy(['--help'], /(?<=^ {2})\w+(?= {2})/gm))) {
    sections.push(
      section(name, sorted(await listedBy([name, '--help-all'], /(?<=^ {2}(?:-\w, )?)--[\w-]+(?: [A-Z]+\b)?/gm))),
    );
  }
  expect(Object.keys(manifest.bin)).toEqual(['subagent-bridge']);
  await expect(sections.join('\n')).toMatchFileSnapshot('surface/command.txt');
});

test('the exit codes keep their meanings', () => {
  expect(EXIT).toEqual({ok: 0, failed: 1, refused: 2, teardownFailure: 3, notNow: 75, timeout: 124, cancelled: 130});
});

test('the MCP server keeps its tools and their arguments', async () => {
  const home = scratchFolder();
  const client = new Client({name: 'test', version: '1'});
  onTestFinished(() => client.close());
  await client.connect(
    new StdioClientTransport({command: process.execPath, args: [CLI, 'mcp'], cwd: home, env: {HOME: home}}),
  );
  const {tools} = await client.listTools();
  const sections = tools.map(({name, inputSchema: {properties = {}, required = []}}) =>
    section(name, sorted(Object.keys(properties).map(key => (required.includes(key) ? key : `${key}?`)))),
  );
  await expect(sections.join('\n')).toMatchFileSnapshot('surface/mcp.txt');
});
