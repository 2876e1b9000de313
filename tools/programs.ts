import {readdirSync} from 'node:fs';
import {createRequire} from 'node:module';
import {dirname, join} from 'node:path';

const folderOf = (name: string): string => dirname(createRequire(import.meta.url).resolve(`${name}/package.json`));
const vendor = join(folderOf(`@openai/codex-${process.platform}-${process.arch}`), 'vendor');

/** The checkout. The tools run from `dist/tools`, and tests import them from `tools`. */
export const ROOT = folderOf('subagent-bridge');
export const CLI = join(ROOT, 'dist/bin/cli.js');

/** The pinned native Codex. */
export const codexBin = join(vendor, readdirSync(vendor)[0] ?? '', 'bin', 'codex');
/** The Node wrapper around it, which is what npm puts on a user's PATH. */
export const codexWrapper = join(folderOf('@openai/codex'), 'bin', 'codex.js');
export const claudeBin = join(folderOf('@anthropic-ai/claude-code'), 'bin', 'claude.exe');
export const codexAcp = join(folderOf('@agentclientprotocol/codex-acp'), 'dist/index.js');
