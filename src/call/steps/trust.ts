import type {BigIntStats} from 'node:fs';
import {readdir, stat} from 'node:fs/promises';
import {homedir} from 'node:os';
import {join} from 'node:path';
import type {Provider} from '../../contract.js';
import {foldersUpFrom} from '../../request/folder.js';
import {frozen} from '../../request/spec.js';
import {errnoOf} from '../../settlement/errors.js';
import type {Scope, Step} from '../scope.js';

/** A mark for each file, by its path. A write changes the mark, and nothing sets it back. */
type Marks = Map<string, string>;

/**
 * `trust` covers the folder's settings as they were when the call was accepted, or with `prepare` when the folder was ready.
 * Otherwise one agent could write a hook in its sandbox, and the next would run it outside.
 */
export function trust(): {note: Step; confirm: Step} {
  const trusted = new Map<Provider, Promise<Marks>>();
  const look = async ({call, spec}: Scope): Promise<void> => {
    for (const provider of call.task.providers) trusted.set(provider, marksOf(provider, spec.setup.cwd));
    await Promise.all(trusted.values());
  };
  return {
    async note(scope, next) {
      if (scope.spec.prepare === undefined) await scope.until(look(scope));
      await next();
    },
    async confirm(scope, next) {
      const {call, spec} = scope;
      if (trusted.size === 0) await scope.until(look(scope));
      const looks = Promise.all([trusted.get(call.provider), marksOf(call.provider, spec.setup.cwd)]);
      const [before, now] = (await scope.until(looks)) ?? [];
      if (!before || !now) return;
      const changed = [...before.keys(), ...now.keys()].find(path => before.get(path) !== now.get(path));
      if (changed === undefined) return next();
      call.warn(
        `${changed} has changed since the call was accepted, so ${spec.provider} went on without the folder's settings. Review it, and run the task again with --trust if it needs them.`,
      );
      await next(scope.child(frozen({...spec, setup: {...spec.setup, trust: false}})));
    },
  };
}

/** Never rejects. The home folder holds the user's own settings, which are loaded with or without trust. */
async function marksOf({projectFiles = []}: Provider, cwd: string): Promise<Marks> {
  const marks: Marks = new Map();
  const visit = async (path: string, above: bigint[]): Promise<void> => {
    try {
      const stats: BigIntStats = await stat(path, {bigint: true});
      // A sandbox puts empty files in the place of missing ones.
      if (stats.isFile() && stats.size > 0n) marks.set(path, `${stats.ino}:${stats.size}:${stats.ctimeNs}`);
      else if (stats.isFIFO()) marks.set(path, 'pipe');
      if (!stats.isDirectory() || above.includes(stats.ino)) return;
      await Promise.all((await readdir(path)).map(name => visit(join(path, name), [...above, stats.ino])));
    } catch (error) {
      if (errnoOf(error) !== 'ENOENT' && errnoOf(error) !== 'ENOTDIR') marks.set(path, String(errnoOf(error)));
    }
  };
  const folders = foldersUpFrom(cwd).filter(folder => folder === cwd || folder !== homedir());
  await Promise.all(folders.flatMap(folder => projectFiles.map(file => visit(join(folder, file), []))));
  return marks;
}
