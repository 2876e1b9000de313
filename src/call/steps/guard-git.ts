import {access, rename} from 'node:fs/promises';
import {join} from 'node:path';
import {shareOf, withinTicks} from '../../time/budget.js';
import type {Step} from '../scope.js';

const exists = (path: string): Promise<boolean> =>
  access(path).then(
    () => true,
    () => false,
  );

/**
 * A sandbox keeps the hooks and the config of an added git folder read-only. But a `commondir` file there makes git take
 * both from elsewhere, and no sandbox can forbid a missing file without breaking git. So one that appears is put aside.
 */
export const guardGit: Step = async (scope, next) => {
  const {call, spec} = scope;
  const looks = (spec.setup.addDirs ?? []).map(async folder => {
    const [isMain, isRedirected] = await Promise.all(['objects', 'commondir'].map(name => exists(join(folder, name))));
    return isMain && !isRedirected && (await exists(join(folder, 'HEAD'))) ? [join(folder, 'commondir')] : [];
  });
  const files = (await scope.until(Promise.all(looks)))?.flat() ?? [];
  const putAside = (file: string): Promise<void> =>
    rename(file, `${file}.refused`).then(
      () =>
        call.warn(
          `The agent wrote ${file}, which makes git run hooks and settings from another folder. It is now commondir.refused. Review the agent's work before you run any of it.`,
        ),
      () => {},
    );
  scope.defer(budget => {
    const from = budget.clock.now();
    return withinTicks({...budget, from, ms: shareOf(budget, 'beforeKill')}, Promise.all(files.map(putAside)));
  });
  await next();
};
