// Programs that checks need in versions other than the pinned ones. They are installed outside the project, once.
import {existsSync, lstatSync, mkdirSync, readdirSync, rmSync, writeFileSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {execaSync} from 'execa';

const PLATFORM = `${process.platform}-${process.arch}`;

/** Installs one npm package, given as `name@version`, and gives the `node_modules` folder that holds it. */
export function install(spec: string): string {
  const folder = kept(spec.replace('/', '+'), into => {
    const args = ['install', '--prefix', into, '--no-audit', '--no-fund', '--ignore-scripts', '--force', spec];
    execaSync('npm', args, {cwd: into, stdio: ['ignore', 2, 2]});
  });
  return join(folder, 'node_modules');
}

/** Installs one package of conda-forge, given as `name=version`, and gives the folder that holds its `bin`. */
export function fromCondaForge(spec: string, ...flags: string[]): string {
  const fill = (folder: string): void => {
    const args = ['create', '-qy', '-p', join(folder, 'root'), '-c', 'conda-forge', ...flags, spec];
    const {code, failed} = execaSync('micromamba', args, {stdio: ['ignore', 2, 2], reject: false});
    if (code === 'ENOENT') throw new Error(`${spec} comes from conda-forge. Install micromamba, which fetches it.`);
    if (failed) throw new Error(`${spec} could not be installed from conda-forge.`);
  };
  return join(kept([spec, ...flags].join('').replace(/[^\w.-]/g, '@'), fill), 'root');
}

/** Gives a folder that `fill` has filled, now or in an earlier run. */
export function kept(name: string, fill: (folder: string) => void): string {
  const cache = join(tmpdir(), 'subagent-bridge-programs');
  mkdirSync(cache, {recursive: true, mode: 0o700});
  if (lstatSync(cache).uid !== (process.getuid?.() ?? 0)) {
    throw new Error(`${cache} belongs to another user, so its programs are not run. Set TMPDIR to a folder of yours.`);
  }
  const folder = join(cache, name);
  const done = join(folder, 'installed');
  if (!existsSync(done)) {
    rmSync(folder, {recursive: true, force: true});
    mkdirSync(folder);
    fill(folder);
    writeFileSync(done, '');
  }
  return folder;
}

/** For programs that need a newer Node than this project does. */
export function node22(): string {
  return join(fromCondaForge('nodejs=22'), 'bin', 'node');
}

export function acpx(): string {
  return join(install('acpx@0.19.1'), 'acpx/dist/cli.js');
}

export function codexAt(version: string): string {
  const vendor = join(install(`@openai/codex@${version}`), `@openai/codex-${PLATFORM}`, 'vendor');
  const target = join(vendor, readdirSync(vendor)[0] ?? '');
  return join(target, existsSync(join(target, 'bin')) ? 'bin' : 'codex', 'codex');
}

export function claudeCodeAt(version: string): string {
  const name = `@anthropic-ai/claude-code-${PLATFORM}`;
  return join(install(`${name}@${version}`), name, 'claude');
}

/** The command that runs a script on each other runtime, from its makers' own package. */
export const RUNTIMES = {
  'Bun 1.5.0': (): string[] => [join(install(`@oven/bun-${PLATFORM}@1.5.0`), `@oven/bun-${PLATFORM}/bin/bun`)],
  'Deno 2.9.6': (): string[] => [
    join(install(`@deno/${PLATFORM}-glibc@2.9.6`), `@deno/${PLATFORM}-glibc/deno`),
    'run',
    '-A',
  ],
};
