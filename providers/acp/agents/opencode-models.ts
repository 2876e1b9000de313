// OpenCode does not tell a client what its model takes, so this reads the files from which it learns that itself.
import {join} from 'node:path';
import {asObject} from '../../../src/provider.js';
import {readSettings} from '../../codex-home.js';
import {homeIn, type Variables} from '../../home.js';
import {foldersUpFrom} from '../../paths.js';

/** `model` is `provider/model`. False also for a model that none of the files describes. */
export async function takesPictures(model: string, env: Variables, cwd: string): Promise<boolean> {
  const {parse} = await import('jsonc-parser');
  const [provider = '', ...rest] = model.split('/');
  const entryIn = (providers: unknown): Record<string, unknown> =>
    asObject(asObject(asObject(asObject(providers)[provider]).models)[rest.join('/')]);
  const read = async (file: string | undefined): Promise<string> => (file ? readSettings(file).catch(() => '') : '');
  const configs = [env.OPENCODE_CONFIG_CONTENT ?? '', ...(await Promise.all(configFilesOf(env, cwd).map(read)))];
  const configured = configs.map(text => entryIn(asObject(parse(text)).provider));
  const catalogue = join(env.XDG_CACHE_HOME || join(homeIn(env), '.cache'), 'opencode', 'models.json');
  const inputs =
    configured.map(inputsOf).find(Boolean) ??
    inputsOf(entryIn(parse(await read(env.OPENCODE_MODELS_PATH || catalogue))));
  return inputs?.includes('image') === true;
}

function inputsOf({modalities}: Record<string, unknown>): unknown[] | undefined {
  const {input} = asObject(modalities);
  return Array.isArray(input) ? input : undefined;
}

/** The one that counts most comes first. */
function configFilesOf(env: Variables, cwd: string): (string | undefined)[] {
  const filesIn = (folder: string): string[] => ['opencode.jsonc', 'opencode.json'].map(name => join(folder, name));
  const above = foldersUpFrom(cwd);
  const added = [env.OPENCODE_CONFIG_DIR ?? [], above.map(folder => join(folder, '.opencode'))].flat();
  const ofUser = join(env.XDG_CONFIG_HOME || join(homeIn(env), '.config'), 'opencode');
  return [...[...added, ...above].flatMap(filesIn), env.OPENCODE_CONFIG, ...filesIn(ofUser)];
}
