import {asObject, asObjects, asString, type Frame, type Permissions} from '../../src/provider.js';
import {Unsupported} from './failures.js';

/** A request that changes one setting of the session. */
export type Change = {method: string; params: Frame};
type Setting = {current: string; choices: string[]; change(value: string): Change};

/** ACP does not define mode ids. These are the ones that agents use, best first. */
const MODES: Record<Permissions, string[]> = {
  'read-only': ['read-only', 'default', 'plan'],
  'workspace-write': ['workspace-write', 'default'],
  full: ['agent-full-access', 'full-access'],
};

/** The agent's mode for a permission level, if it has one. `opened` is its reply on opening the session. */
export function modeFor(permissions: Permissions, opened: Frame): {id: string; change?: Change} | undefined {
  const {currentModeId, availableModes} = asObject(opened.modes);
  const setting = configOption(opened, 'mode') ?? {
    current: asString(currentModeId),
    choices: asObjects(availableModes).map(({id}) => asString(id)),
    change: (modeId: string) => ({method: 'session/set_mode', params: {modeId}}),
  };
  const id = MODES[permissions].find(id => setting.choices.includes(id));
  if (id === undefined) return undefined;
  return id === setting.current ? {id} : {id, change: setting.change(id)};
}

export function modelChange(model: string, opened: Frame): Change | undefined {
  const {currentModelId, availableModels} = asObject(opened.models);
  const setting = configOption(opened, 'model') ?? {
    current: asString(currentModelId),
    choices: asObjects(availableModels).map(({modelId}) => asString(modelId)),
    change: (modelId: string) => ({method: 'session/set_model', params: {modelId}}),
  };
  if (model === setting.current) return undefined;
  if (setting.choices.includes(model)) return setting.change(model);
  throw new Unsupported(
    setting.choices.length === 0
      ? 'This agent offers no choice of model. Leave out `model`, or pass it in the arguments of the agent.'
      : `This agent does not offer the model "${model}". Choose from: ${setting.choices.join(', ')}.`,
  );
}

function configOption(opened: Frame, category: string): Setting | undefined {
  const option = asObjects(opened.configOptions).find(option => option.category === category);
  if (!option) return undefined;
  const ungrouped = asObjects(option.options).flatMap(entry => asObjects(entry.options ?? [entry]));
  return {
    current: asString(option.currentValue),
    choices: ungrouped.map(({value}) => asString(value)),
    change: value => ({method: 'session/set_config_option', params: {configId: option.id, value}}),
  };
}
