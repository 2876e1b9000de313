// Checks the tarball as a consumer gets it. Packing rebuilds dist/, so this cannot run beside the tests.
import {mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {dirname, join, resolve} from 'node:path';
import {execa} from 'execa';

const {name, exports, dependencies} = JSON.parse(readFileSync('package.json', 'utf8'));
const run = execa({preferLocal: true, stdio: 'inherit'});

/** Without skipLibCheck, so that a declaration which lost something to stripInternal is an error. */
async function compileAsConsumer(tarball: string, folder: string): Promise<void> {
  const installed = join(folder, 'node_modules', name);
  mkdirSync(installed, {recursive: true});
  await run('tar', ['-xzf', tarball, '-C', installed, '--strip-components=1']);
  // No development dependency is in reach, as for a consumer.
  for (const dependency of [...Object.keys(dependencies), '@types/node']) {
    const link = join(folder, 'node_modules', dependency);
    mkdirSync(dirname(link), {recursive: true});
    symlinkSync(resolve('node_modules', dependency), link);
  }
  const entries = Object.keys(exports).filter(entry => exports[entry].types);
  const imports = entries.map((entry, index) => `export * as entry${index} from '${join(name, entry)}';\n`);
  writeFileSync(join(folder, 'consumer.mts'), imports.join(''));
  const compilerOptions = {strict: true, noEmit: true, module: 'nodenext', target: 'es2022', types: ['node']};
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify({compilerOptions, files: ['consumer.mts']}));
  await run('tsc', ['--project', folder]);
  console.log(`The types of ${entries.length} entry points compile for a consumer.`);
}

const scratch = mkdtempSync(join(tmpdir(), 'bridge-package-'));
try {
  const {stdout} = await execa('npm', ['pack', '--silent', '--pack-destination', scratch]);
  const tarball = join(scratch, stdout.split('\n').at(-1) ?? '');
  await run('publint', ['run', tarball, '--strict']);
  await run('attw', [tarball, '--profile', 'esm-only', '--no-definitely-typed', '--format', 'table-flipped']);
  await compileAsConsumer(tarball, scratch);
} finally {
  rmSync(scratch, {recursive: true, force: true});
}
