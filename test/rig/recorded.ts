import {fileURLToPath} from 'node:url';

export const RECORDINGS = fileURLToPath(new URL('../../fixtures/recordings/', import.meta.url));

/** The path of a recording in the fixtures. */
export const recorded = (name: string) => `${RECORDINGS}${name}.sqlite`;
