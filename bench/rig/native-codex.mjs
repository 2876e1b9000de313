import {readdirSync} from 'node:fs';
import {join} from 'node:path';
import {fileURLToPath} from 'node:url';

const manifest = import.meta.resolve(`@openai/codex-${process.platform}-${process.arch}/package.json`);
const vendor = fileURLToPath(new URL('vendor', manifest));

/** The pinned Codex, without the Node wrapper whose start-up would be timed too. */
export const nativeCodex = join(vendor, readdirSync(vendor)[0], 'bin', 'codex');
