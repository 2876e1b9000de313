import {readdirSync, readFileSync} from 'node:fs';
import {dirname, join} from 'node:path';
import {expect, test} from 'vitest';

/** A part imports only from itself and from later rows. */
const LAYERS = [
  ['bin', 'cli', 'testing'],
  ['integrations', 'replay', 'diagnose'],
  ['index'],
  ['bridge'],
  ['config', 'call'],
  ['providers', 'registry', 'agent'],
  ['workspace'],
  ['provider', 'log', 'store'],
  ['request', 'process'],
  ['contract', 'home', 'own-files', 'wire'],
  ['outcome'],
  ['base', 'version'],
];

const partOf = (path: string) => (path.startsWith('providers/') ? 'providers' : path.split(/[/.]/)[1]);
const layerOf = (path: string) => LAYERS.findIndex(parts => parts.includes(partOf(path)));

const files = ['src', 'providers']
  .flatMap(root => readdirSync(root, {recursive: true, encoding: 'utf8'}).map(path => join(root, path)))
  .filter(path => path.endsWith('.ts'));

/** Imports of types and dynamic imports count too. */
const imports = files.flatMap(from =>
  [...readFileSync(from, 'utf8').matchAll(/\b(?:from |import |import\(|require\()'([^']+)'/g)].map(([, to]) => {
    const isOurs = to.startsWith('.');
    return {from, to: isOurs ? join(dirname(from), to) : to, isOurs};
  }),
);

test('every source file belongs to a layer', () => {
  expect(imports.length).toBeGreaterThan(files.length);
  expect(files.filter(file => layerOf(file) < 0)).toEqual([]);
});

test('imports point one way', () => {
  const crossing = imports.filter(({from, to, isOurs}) => isOurs && partOf(from) !== partOf(to));
  expect(crossing.filter(({from, to}) => layerOf(to) <= layerOf(from))).toEqual([]);
});

test('a provider imports nothing of the bridge but src/provider.ts, and no other provider', () => {
  const folderOf = (path: string) => /^providers\/(acp|claude-code|codex)\//.exec(path)?.[1];
  const isShared = (path: string) => path.startsWith('providers/') && !folderOf(path);
  const leaving = imports.filter(
    ({from, to, isOurs}) =>
      isOurs && partOf(from) === 'providers' && !isShared(to) && !(folderOf(to) && folderOf(from) === folderOf(to)),
  );
  expect(leaving.filter(({to}) => to !== 'src/provider.js')).toEqual([]);
});

test('the outcome imports no package, no module of Node and no clock, so it does no I/O', () => {
  const PURE = /^src\/(outcome\/|base\/(text|duration|errors)\.)/;
  expect(imports.filter(({from, to}) => PURE.test(from) && !PURE.test(to))).toEqual([]);
});

test('the command and the integrations reach calls only through the public bridge', async () => {
  const clients = imports.filter(({from, isOurs}) => isOurs && ['cli', 'integrations'].includes(partOf(from)));
  const INNER = ['bridge', 'call', 'registry', 'agent', 'workspace', 'log', 'store'];
  // The command loads these two past the index, so that one that only looks loads no provider.
  const ENTRIES = ['src/bridge/bridge.js', 'src/bridge/calls.js'];
  expect(clients.filter(({to}) => INNER.includes(partOf(to)) && !ENTRIES.includes(to))).toEqual([]);
  const taken = clients
    .filter(({to}) => ENTRIES.includes(to))
    .flatMap(({from}) =>
      [...readFileSync(from, 'utf8').matchAll(/\{(.*)\} from '[./]*bridge\//g)].map(match => match[1]),
    );
  expect(new Set(taken)).toEqual(new Set(['createBridge', 'openCalls']));
  expect(Object.keys(await import('../../src/index.js'))).toEqual(expect.arrayContaining(taken));
});

/** The files of `src/` whose code, without its comments, matches. */
function using(pattern: RegExp) {
  const codeOf = (file: string) => readFileSync(file, 'utf8').replace(/\/\*[\s\S]*?\*\/|(?<=^|\s)\/\/.*/gm, '');
  return files.filter(file => file.startsWith('src/') && pattern.test(codeOf(file)));
}
const outside = (folders: RegExp, list: string[]) => list.filter(file => !folders.test(file));

test('signals, the shell, uids, procfs and socket paths are behind the platform', () => {
  const found = using(/process\.(kill|on\(|gete?uid)|\/bin\/sh|\/proc\/|'ps'|\.listen\(\{|child_process'/);
  expect(found).toContain('src/process/posix/procfs.ts');
  // The player stands in for an agent.
  expect(outside(/^src\/(process\/(posix\/|windows\/|run|stop-signals)|bin\/player)/, found)).toEqual([]);
  expect(using(/'execa'/)).toEqual(['src/process/run.ts']);
});

test('koffi is loaded in one place, which only Windows reaches', () => {
  expect(using(/'koffi'/)).toEqual(['src/process/windows/win32.ts']);
  expect(using(/new Win32\(/).sort()).toEqual(['src/process/files.ts', 'src/process/windows/index.ts']);
});

test.each(['list', 'show'])('%s loads neither a provider nor what starts one', command => {
  const loaded = new Set([`src/cli/${command}.ts`]);
  for (const file of loaded) {
    const code = files.includes(file) ? readFileSync(file, 'utf8') : '';
    for (const [, to] of code.matchAll(/^import (?!type )[^']*'([^']+)'/gm)) {
      loaded.add(to.startsWith('.') ? join(dirname(file), to).replace(/js$/, 'ts') : to);
    }
  }
  expect(loaded).toContain('src/store/store.ts');
  expect([...loaded].filter(name => /^(providers\/|execa|vscode-jsonrpc)/.test(name))).toEqual([]);
});

test("the journal's SQL stands in its reader, its store, its queues, its format and the records of workspaces", () => {
  const found = using(
    /\b(FROM|INTO|UPDATE|TABLE) (calls|facts|requests|outcomes|strays|preparations|workspaces|patches|steps|changes)\b/,
  );
  expect(found.sort()).toEqual([
    'src/replay/recording.ts',
    'src/store/agent-queues.ts',
    'src/store/format.ts',
    'src/store/import-changes.ts',
    'src/store/reader.ts',
    'src/store/store.ts',
    'src/workspace/records.ts',
  ]);
});

test('a call gets time and chance from its system alone, and no module keeps state', () => {
  const found = using(/Date\.now|Math\.random|performance\.now|\bset(Timeout|Interval)\(|\brandom(Int|UUID)\b/);
  expect(found).toContain('src/base/clock.ts');
  expect(
    outside(/^src\/(base\/|process\/(system|posix\/|windows\/)|testing\/|diagnose\/doctor\/range)/, found),
  ).toEqual([]);
  expect(outside(/^src\/bin\//, using(/^let /m))).toEqual([]);
});

test('a descriptor is looked at in one place, which avoids a fault of Node', () => {
  expect(using(/fstatSync\(/)).toEqual(['src/process/descriptor.ts']);
});
