import {readdirSync} from 'node:fs';
import {join} from 'node:path';
import {fileURLToPath} from 'node:url';

const besideManifest = (name, path) => fileURLToPath(new URL(path, import.meta.resolve(`${name}/package.json`)));
const vendor = besideManifest(`@openai/codex-${process.platform}-${process.arch}`, 'vendor');

/** The pinned Codex, without the Node wrapper whose start-up would be timed too. */
export const nativeCodex = join(vendor, readdirSync(vendor)[0], 'bin', 'codex');
export const nativeClaude = besideManifest('@anthropic-ai/claude-code', 'bin/claude.exe');
export const codexAcp = besideManifest('@agentclientprotocol/codex-acp', 'dist/index.js');
export const cli = besideManifest('subagent-bridge', 'dist/bin/cli.js');
