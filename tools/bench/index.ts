// `npm run bench [name [arguments]]`. Each other .ts file in this folder is a benchmark, run in a process of its own.
import {spawnSync} from 'node:child_process';
import {readdirSync} from 'node:fs';
import {availableParallelism, cpus} from 'node:os';
import {basename, join} from 'node:path';

const names = readdirSync(import.meta.dirname)
  .filter(file => file.endsWith('.js') && file !== 'index.js')
  .map(file => basename(file, '.js'));
const [chosen, ...args] = process.argv.slice(2);

if (chosen && !names.includes(chosen)) {
  console.error(`There is no benchmark "${chosen}". Choose from: ${names.join(', ')}.`);
  process.exit(2);
}

console.log(`Node ${process.version}, ${process.platform}, ${availableParallelism()} cores, ${cpus()[0]?.model}`);
for (const name of chosen ? [chosen] : names) {
  console.log(`\n# ${name}`);
  const {status} = spawnSync(process.execPath, [join(import.meta.dirname, `${name}.js`), ...args], {stdio: 'inherit'});
  if (status !== 0) process.exitCode = 1;
}
