import {existsSync, readdirSync, realpathSync} from 'node:fs';
import {createRequire} from 'node:module';
import {dirname, join, normalize} from 'node:path';
import {IS_WINDOWS} from '../paths.js';

/** npm's `codex` is a Node script that starts the native program. Going round it saves a start of Node on each call. */
export function nativeCodex(path: string): string {
  try {
    const launcher = realpathSync.native(path);
    if (!launcher.endsWith(normalize('/@openai/codex/bin/codex.js'))) return path;
    const manifest = createRequire(launcher).resolve(`@openai/codex-${process.platform}-${process.arch}/package.json`);
    const vendor = join(dirname(manifest), 'vendor');
    const name = IS_WINDOWS ? 'codex.exe' : 'codex';
    const programs = readdirSync(vendor).map(target => join(vendor, target, 'bin', name));
    return programs.find(program => existsSync(program)) ?? path;
  } catch {
    // Another layout: the launcher knows its own way.
    return path;
  }
}

/** Where the Codex at this path has its copy of bubblewrap, if it has one. */
export function bubblewrapOfCodex(path: string): string {
  return join(realpathSync.native(nativeCodex(path)), '../../codex-resources/bwrap');
}
