import {existsSync, readdirSync, realpathSync} from 'node:fs';
import {createRequire} from 'node:module';
import {dirname, join} from 'node:path';

/** npm's `codex` is a Node script that starts the native program. Going round it saves a start of Node on each call. */
export function nativeCodex(path: string): string {
  try {
    const launcher = realpathSync(path);
    if (!launcher.endsWith('/@openai/codex/bin/codex.js')) return path;
    const manifest = createRequire(launcher).resolve(`@openai/codex-${process.platform}-${process.arch}/package.json`);
    const vendor = join(dirname(manifest), 'vendor');
    const programs = readdirSync(vendor).map(target => join(vendor, target, 'bin', 'codex'));
    return programs.find(program => existsSync(program)) ?? path;
  } catch {
    // Another layout: the launcher knows its own way.
    return path;
  }
}
