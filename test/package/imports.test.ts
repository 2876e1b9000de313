import {readdirSync, readFileSync} from 'node:fs';
import {dirname, join} from 'node:path';
import {expect, test} from 'vitest';

/** A part imports only from itself and from later rows. */
const LAYERS = [
  ['cli', 'testing', 'index'],
  ['hosts', 'replay'],
  ['bridge'],
  ['journal', 'providers'],
  ['provider'],
  ['call'],
  ['process', 'wire', 'watchdog'],
  ['settlement', 'version'],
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

test('settlement and watchdog import no package and no module of Node, so they do no I/O', () => {
  expect(imports.filter(({from, isOurs}) => !isOurs && ['settlement', 'watchdog'].includes(partOf(from)))).toEqual([]);
});
