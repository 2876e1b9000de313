// `tsc` has made the types, and compiled these tools and what they import. The library and the programs are bundled, because
// loading them one file at a time takes longer than a call does.
import {copyFileSync, readdirSync, readFileSync, writeFileSync} from 'node:fs';
import {isBuiltin} from 'node:module';
import {basename, join} from 'node:path';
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

const manifest = JSON.parse(readFileSync('package.json', 'utf8'));
/** Each entry point's source is where its types come from. */
const entryPoints = Object.values<{types?: string; default: string}>(manifest.exports).flatMap(
  ({types, default: file}) =>
    types ? {in: types.replace(/^\.\/dist\/(.*)\.d\.ts$/, '$1.ts'), out: basename(file, '.js')} : [],
);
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
    plugins: [importsForRequires],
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
  build({...asScript, entryPoints: ['src/bin/journal.ts', 'src/bin/relay.ts', 'src/bin/schema-check.ts']}),
  // Few runs load these, and then from where they are installed.
  build({
    ...asScript,
    entryPoints: {command: 'src/cli/main.ts'},
    external: ['@agentclientprotocol/sdk', '@modelcontextprotocol/server', 'execa', 'unbash', 'yaml'],
  }),
]);
const launcher = `#!/usr/bin/env node
import modules from 'node:module';

modules.enableCompileCache?.();
process.exitCode = await modules.createRequire(import.meta.url)('./command.cjs').main(process.argv.slice(2));
`;
writeFileSync('dist/bin/cli.js', launcher, {mode: 0o755});
copyFileSync('providers/claude-code/placeholders.sh', 'dist/bin/claude-env.sh');

// For the test of what an import loads. It is not published.
writeFileSync('dist/lib.meta.json', JSON.stringify(bundles[0].metafile.outputs));

const inputs = bundles.flatMap(({metafile}) => Object.keys(metafile.inputs));
const bundled = new Set(inputs.flatMap(path => path.match(/.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []));
const licences = [...bundled].sort().map(folder => {
  const {name, license} = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const file = readdirSync(folder).find(entry => /^licen[cs]e/i.test(entry));
  return `## ${name} (${license})\n\n${file ? readFileSync(join(folder, file), 'utf8') : ''}`;
});
writeFileSync('dist/bin/LICENSES.md', `# Packages bundled in dist/bin and dist/lib\n\n${licences.join('\n')}`);
