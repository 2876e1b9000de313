// `tsc` has compiled the library and these tools file by file. The programs are bundled, because loading their
// dependencies one file at a time takes longer than a call does.
import {readdirSync, readFileSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {type BuildOptions, build} from 'esbuild';

const shared = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  metafile: true,
  // jsonc-parser's `main` is UMD, whose inner requires cannot be followed.
  mainFields: ['module', 'main'],
} satisfies BuildOptions;

const programs = await build({
  ...shared,
  entryPoints: {reaper: 'src/bin/reaper.ts', worker: 'src/bin/worker.ts', player: 'src/bin/player.ts'},
  outdir: 'dist/bin',
  splitting: true,
  format: 'esm',
  // Bundled CommonJS packages call require() for Node's own modules.
  banner: {
    js: "import {createRequire as requireFrom} from 'node:module'; const require = requireFrom(import.meta.url);",
  },
});

// The command's start is part of every `run`, and Node loads one CommonJS file faster than linked modules.
const command = await build({
  ...shared,
  entryPoints: ['src/cli/main.ts'],
  outfile: 'dist/bin/command.cjs',
  format: 'cjs',
  // Node scans the whole file at each start. Names stay, for stack traces.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  // Only the mcp command loads it, from the installed package.
  external: ['@modelcontextprotocol/server'],
  define: {'import.meta.url': 'bundleUrl'},
  banner: {js: "'use strict'; const bundleUrl = require('node:url').pathToFileURL(__filename).href;"},
});
const launcher = `#!/usr/bin/env node
import modules from 'node:module';

modules.enableCompileCache?.();
process.exitCode = await modules.createRequire(import.meta.url)('./command.cjs').main(process.argv.slice(2));
`;
writeFileSync('dist/bin/cli.js', launcher, {mode: 0o755});

const inputs = [programs, command].flatMap(({metafile}) => Object.keys(metafile.inputs));
const bundled = new Set(inputs.flatMap(path => path.match(/.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []));
const licences = [...bundled].sort().map(folder => {
  const {name, license} = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const file = readdirSync(folder).find(entry => /^licen[cs]e/i.test(entry));
  return `## ${name} (${license})\n\n${file ? readFileSync(join(folder, file), 'utf8') : ''}`;
});
writeFileSync('dist/bin/LICENSES.md', `# Packages bundled in this folder\n\n${licences.join('\n')}`);
