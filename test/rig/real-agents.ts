import {mkdir} from 'node:fs/promises';
import {join} from 'node:path';
import {onTestFinished} from 'vitest';
import {type ScriptedModelOptions, startScriptedModel} from '../../src/testing/index.js';

export {processesIn} from '../../tools/machine.js';
export {claudeBin, codexBin, codexWrapper} from '../../tools/programs.js';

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
