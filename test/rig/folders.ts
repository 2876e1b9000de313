import {rm} from 'node:fs/promises';

/**
 * A guardian or a journal's process may still be finishing in a state directory. `rmSync` would not do: it retries without
 * listing the folder again.
 */
export const removeFolder = (folder: string) => rm(folder, {recursive: true, force: true, maxRetries: 10});
