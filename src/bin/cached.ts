// Loads a bundle with V8's code cache, which saves a short-lived program about half of its start.
// The cache lies beside the bundle, so whoever can write it could as well change the code. Node's own compile cache is in the
// temporary folder, which an agent's sandbox leaves open.
import {readFileSync, renameSync, rmSync, writeFileSync} from 'node:fs';
import {createRequire} from 'node:module';
import {dirname} from 'node:path';
import {Script} from 'node:vm';

/** `file` has a hash of its content in its name, since V8 compares only the length. With `saves`, a missing or rejected cache is written at the exit. */
export function loadCached(file: string, saves: boolean): unknown {
  const require = createRequire(file);
  if ('bun' in process.versions || 'deno' in process.versions) return require(file);
  const cache = `${file}.${process.version}-${process.arch}.cache`;
  const source = `(function (module, exports, require, __filename, __dirname) {${readFileSync(file, 'utf8')}\n})`;
  const script = new Script(source, {filename: file, cachedData: contentOf(cache)});
  if (saves && script.cachedDataRejected !== false) process.once('exit', () => save(cache, script));
  const module = {exports: {}};
  script.runInThisContext()(module, module.exports, require, file, dirname(file));
  return module.exports;
}

function contentOf(cache: string): Buffer | undefined {
  try {
    return readFileSync(cache);
  } catch {
    return undefined;
  }
}

/** By then it holds every function that has run. All of it or none: V8 trusts what it is given. */
function save(cache: string, script: Script): void {
  const draft = `${cache}.${process.pid}.cache`;
  try {
    // First without content, which takes time to make, since an install is often read-only.
    writeFileSync(draft, '', {flag: 'wx'});
  } catch {
    return;
  }
  try {
    writeFileSync(draft, script.createCachedData(), {flush: true});
    renameSync(draft, cache);
  } catch {
    rmSync(draft, {force: true});
  }
}
