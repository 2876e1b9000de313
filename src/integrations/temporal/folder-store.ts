import {randomBytes} from 'node:crypto';
import {mkdirSync} from 'node:fs';
import {access, readFile, rename, rm, writeFile} from 'node:fs/promises';
import {join} from 'node:path';
import {errnoOf, invalid} from '../../base/errors.js';
import {pathOf} from '../../request/folder.js';
import {check, text} from '../../request/value-types.js';
import type {CallStore} from './types.js';

/** One file for each key, in a folder that all workers have mounted. Only the user and the folder's group can read them. */
export function folderStore(folder: string): CallStore {
  check('folder', text('DIR'), folder ?? null);
  const root = pathOf(folder);
  mkdirSync(root, {recursive: true, mode: 0o770});
  const fileOf = (key: string): string => {
    if (!/^[\w-]+$/.test(key)) throw invalid(`${JSON.stringify(key)} is no key of a store.`);
    return join(root, key);
  };
  return {
    async put(key, value) {
      const draft = `${fileOf(key)}.${randomBytes(8).toString('hex')}`;
      try {
        await writeFile(draft, value, {mode: 0o660, flush: true});
        await rename(draft, fileOf(key));
      } catch (error) {
        await rm(draft, {force: true});
        throw error;
      }
    },
    // A folder that has gone, such as a mount, must not pass for an empty one.
    get: async key =>
      readFile(fileOf(key)).catch(error =>
        errnoOf(error) === 'ENOENT' ? access(root).then(() => undefined) : Promise.reject(error),
      ),
    delete: async key => rm(fileOf(key), {force: true}),
  };
}
