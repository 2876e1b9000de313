// `tsc` has made the types, and compiled these tools and what they import. The library and the programs are bundled, because
// loading them one file at a time takes longer than a call does.
import {copyFileSync, readdirSync, readFileSync, writeFileSync} from 'node:fs';
import {isBuiltin} from 'node:module';
import {basename, dirname, join, resolve} from 'node:path';
import {type BuildOptions, build, type Plugin} from 'esbuild';

const shared = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  metafile: true,
  // jsonc-parser's `main` is UMD, whose inner requires cannot be followed.
  mainFields: ['module', 'main'],
} satisfies BuildOptions;

const asModule = {
  ...shared,
  outdir: 'dist/bin',
  format: 'esm',
  // Bundled CommonJS packages call require() for Node's own modules.
  banner: {
    js: "import {createRequire as requireFrom} from 'node:module'; const require = requireFrom(import.meta.url);",
  },
} satisfies BuildOptions;

// Node scans the whole file at each start. Names stay, for stack traces.
const smaller = {minifyWhitespace: true, minifySyntax: true, lineLimit: 200} satisfies BuildOptions;

// Node loads one CommonJS file faster than linked modules.
const asScript = {
  ...shared,
  outdir: 'dist/bin',
  outExtension: {'.js': '.cjs'},
  format: 'cjs',
  ...smaller,
  define: {'import.meta.url': 'bundleUrl'},
  banner: {js: "'use strict'; const bundleUrl = require('node:url').pathToFileURL(__filename).href;"},
} satisfies BuildOptions;

// For `bin/cached.ts`, where there is no import().
const asCached = {
  ...asScript,
  entryNames: '[name]-[hash]',
  supported: {'dynamic-import': false},
} satisfies BuildOptions;

/** For CommonJS packages in the library, which a host may bundle again, and so cannot make a `require` of its own. */
const importsForRequires: Plugin = {
  name: 'imports-for-requires',
  setup(bundler) {
    bundler.onResolve({filter: /^[a-z_]+$/}, ({path, kind}) =>
      kind === 'require-call' && isBuiltin(path) ? {path, namespace: 'required'} : undefined,
    );
    bundler.onLoad({filter: /./, namespace: 'required'}, ({path}) => ({contents: `export * from 'node:${path}';`}));
  },
};

/**
 * Splitting makes a file for each set of entry points that share some code, and each file costs an import half a millisecond. So
 * whatever is only ever used beside the bridge also imports that, and all that the bridge needs ends up in one file.
 */
const sharingOneFile: Plugin = {
  name: 'sharing-one-file',
  setup(bundler) {
    const standsAlone = /(?:^|\/)(?:src\/index|tools-execute|temporal\/workflow)\.ts$/;
    bundler.onLoad({filter: /\.ts$/}, ({path}) => {
      if (!roots.has(path) || standsAlone.test(path.replaceAll('\\', '/'))) return undefined;
      return {
        loader: 'ts',
        contents: `${readFileSync(path, 'utf8')}\nimport ${JSON.stringify(resolve('src/index.ts'))};`,
      };
    });
  },
};

const manifest = JSON.parse(readFileSync('package.json', 'utf8'));
/** Each entry point's source is where its types come from. */
const entryPoints = Object.values<{types?: string; default: string}>(manifest.exports).flatMap(
  ({types, default: file}) =>
    types ? {in: types.replace(/^\.\/dist\/(.*)\.d\.ts$/, '$1.ts'), out: basename(file, '.js')} : [],
);
const importedLater = (file: string): string[] =>
  [...readFileSync(file, 'utf8').matchAll(/\bimport\('(\.[^']+)\.js'\)/g)].map(([, to]) =>
    resolve(dirname(file), `${to}.ts`),
  );
const sources = ['src', 'providers'].flatMap(root =>
  readdirSync(root, {recursive: true, encoding: 'utf8'}).flatMap(path =>
    /^(?!cli|bin).*\.ts$/.test(path) ? join(root, path) : [],
  ),
);
/** The files at which loading begins. */
const roots = new Set([...entryPoints.map(entry => resolve(entry.in)), ...sources.flatMap(importedLater)]);
/** Small, and needed by every call. The other dependencies are loaded when a call needs them, from where they are installed. */
const INLINED = ['eventemitter3', 'leven', 'p-map', 'p-timeout', 'vscode-jsonrpc'];
const installed = Object.keys({...manifest.dependencies, ...manifest.peerDependencies});

const bundles = await Promise.all([
  build({
    ...shared,
    entryPoints,
    outdir: 'dist/lib',
    format: 'esm',
    splitting: true,
    external: installed.filter(name => !INLINED.includes(name)),
    plugins: [importsForRequires, sharingOneFile],
    logOverride: {'ignored-bare-import': 'silent'},
    ...smaller,
  }),
  build({
    ...asModule,
    entryPoints: ['src/bin/worker.ts', 'src/bin/player.ts'],
    splitting: true,
    external: ['@modelcontextprotocol/server', 'execa', 'unbash', 'yaml'],
  }),
  // One file, so that the guardian can hold all of it open.
  build({...asModule, entryPoints: ['src/bin/reaper.ts']}),
  build({...asScript, entryPoints: ['src/bin/cached.ts', 'src/bin/relay.ts', 'src/bin/schema-check.ts']}),
  build({...asCached, entryPoints: ['src/bin/journal.ts']}),
  // Few runs load these, and then from where they are installed.
  build({
    ...asCached,
    entryPoints: {command: 'src/cli/main.ts'},
    external: ['@agentclientprotocol/sdk', '@modelcontextprotocol/server', 'execa', 'unbash', 'yaml'],
  }),
]);
const bundleOf = (name: string): string => `./${readdirSync('dist/bin').find(file => file.startsWith(`${name}-`))}`;
const launcher = `#!/usr/bin/env node
import {createRequire} from 'node:module';

const require = createRequire(import.meta.url);
const words = process.argv.slice(2);
// A call needs most of the code, and so makes the best cache.
const saves = ['run', 'review', 'mcp', 'acp'].includes(words[0]) && !words.includes('--help');
process.exitCode = await require('./cached.cjs').loadCached(require.resolve('${bundleOf('command')}'), saves).main(words);
`;
writeFileSync('dist/bin/cli.js', launcher, {mode: 0o755});
writeFileSync(
  'dist/bin/journal.cjs',
  `require('./cached.cjs').loadCached(require.resolve('${bundleOf('journal')}'), true);\n`,
);
copyFileSync('providers/claude-code/placeholders.sh', 'dist/bin/claude-env.sh');

// For the test of what an import loads. It is not published.
writeFileSync('dist/lib.meta.json', JSON.stringify(bundles[0].metafile.outputs));

// One other character makes V8 hold a whole file in two bytes each. esbuild escapes all but those in a regular expression.
for (const file of bundles
  .flatMap(({metafile}) => Object.keys(metafile.outputs))
  .filter(path => /lib\/|command-|journal-/.test(path))) {
  const found = /.{0,30}\P{ASCII}/u.exec(readFileSync(file, 'utf8'));
  if (found) throw new Error(`${file} has a character beyond ASCII. Write it as an escape: ${found[0]}`);
}

const inputs = bundles.flatMap(({metafile}) => Object.keys(metafile.inputs));
const bundled = new Set(inputs.flatMap(path => path.match(/.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []));
const licences = [...bundled].sort().map(folder => {
  const {name, license} = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const file = readdirSync(folder).find(entry => /^licen[cs]e/i.test(entry));
  return `## ${name} (${license})\n\n${file ? readFileSync(join(folder, file), 'utf8') : ''}`;
});
writeFileSync('dist/bin/LICENSES.md', `# Packages bundled in dist/bin and dist/lib\n\n${licences.join('\n')}`);
