// Every script begins with a build, and so do `npm ci` and `npm pack`. Only the first after a change does the work.
// This is JavaScript, since it runs before anything is compiled.
import {execFileSync} from 'node:child_process';
import {createHash} from 'node:crypto';
import {existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';

const STAMP = 'dist/sources.sha256';

const filesIn = folder => readdirSync(folder, {recursive: true}).map(path => join(folder, path));
const inputs = [
  ...['src', 'providers', 'tools'].flatMap(filesIn),
  'package.json',
  'package-lock.json',
  'tsconfig.json',
];
const hash = createHash('sha256');
for (const path of inputs.filter(each => existsSync(each) && statSync(each).isFile()).sort())
  hash.update(`${path}\0`).update(readFileSync(path));
const sources = hash.digest('hex');

if (!existsSync(STAMP) || readFileSync(STAMP, 'utf8') !== sources) {
  rmSync('dist', {recursive: true, force: true});
  try {
    for (const program of ['node_modules/typescript/bin/tsc', 'dist/tools/build.js'])
      execFileSync(process.execPath, [program], {stdio: 'inherit'});
    writeFileSync(STAMP, sources);
  } catch {
    // The program has said why.
    process.exitCode = 1;
  }
}
