// The library is compiled file by file. The programs are bundled, because loading their
// dependencies one file at a time takes longer than a call does.
import {execFileSync} from 'node:child_process';
import {readdirSync, readFileSync, rmSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {build} from 'esbuild';

rmSync('dist', {recursive: true, force: true});
execFileSync(join('node_modules', '.bin', 'tsc'), {stdio: 'inherit'});

const {metafile} = await build({
  entryPoints: {
    cli: 'src/cli/main.ts',
    reaper: 'src/bridge/reaper.ts',
    worker: 'src/bridge/worker.ts',
    player: 'src/testing/player.ts',
  },
  outdir: 'dist/bin',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  metafile: true,
  // Only the mcp command loads it, from the installed package.
  external: ['@modelcontextprotocol/server'],
  // jsonc-parser's `main` is UMD, whose inner requires cannot be followed.
  mainFields: ['module', 'main'],
  // Bundled CommonJS packages call require() for Node's own modules.
  banner: {
    js: "import {createRequire as requireFrom} from 'node:module'; const require = requireFrom(import.meta.url);",
  },
});

const bundled = new Set(
  Object.keys(metafile.inputs).flatMap(path => path.match(/.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []),
);
const licences = [...bundled].sort().map(folder => {
  const {name, license} = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const file = readdirSync(folder).find(entry => /^licen[cs]e/i.test(entry));
  return `## ${name} (${license})\n\n${file ? readFileSync(join(folder, file), 'utf8') : ''}`;
});
writeFileSync('dist/bin/LICENSES.md', `# Packages bundled in this folder\n\n${licences.join('\n')}`);
