import {mkdir, readdir, readFile, readlink} from 'node:fs/promises';
import {createRequire} from 'node:module';
import {dirname, join} from 'node:path';
import {onTestFinished} from 'vitest';
import {type ScriptedModelOptions, startScriptedModel} from '../src/testing/index.js';

const packageFolder = (name: string) => dirname(createRequire(import.meta.url).resolve(`${name}/package.json`));
const codexVendor = join(packageFolder(`@openai/codex-${process.platform}-${process.arch}`), 'vendor');
const [codexTarget = ''] = await readdir(codexVendor);

/** The pinned native Codex. */
export const codexBin = join(codexVendor, codexTarget, 'bin', 'codex');
/** The Node wrapper around it, which is what npm puts on a user's PATH. */
export const codexWrapper = join(packageFolder('@openai/codex'), 'bin', 'codex.js');
/** The pinned Claude Code. */
export const claudeBin = join(packageFolder('@anthropic-ai/claude-code'), 'bin', 'claude.exe');

/**
 * A scripted model and an empty working folder, both gone after the current test.
 * Give the provider `{env: model.env, inheritEnv: false}`. Clean-up runs in reverse order,
 * so a bridge closed in a later `onTestFinished` goes first.
 */
export async function setUpModel(options?: ScriptedModelOptions) {
  const model = await startScriptedModel(options);
  onTestFinished(() => model.close());
  const cwd = join(model.home, 'project');
  await mkdir(cwd);
  return {model, cwd};
}

/** Live processes that work inside `folder`. It shares no code with the bridge, so it can check the bridge's claims. */
export async function processesIn(folder: string) {
  const describe = async (pid: string) => {
    if (!`${await readlink(`/proc/${pid}/cwd`)}/`.startsWith(`${folder}/`)) return [];
    const command = (await readFile(`/proc/${pid}/cmdline`, 'utf8')).replaceAll('\0', ' ').trim();
    return [{pid: Number(pid), command}];
  };
  const pids = (await readdir('/proc')).filter(name => /^\d+$/.test(name));
  return (await Promise.all(pids.map(pid => describe(pid).catch(() => [])))).flat();
}
