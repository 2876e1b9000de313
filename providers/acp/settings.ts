import type {NewSessionResponse, SessionConfigOption, SessionModeState} from '@agentclientprotocol/sdk';
import {asObject, asObjects, asString, type Frame} from '../../src/provider.js';
import {Unsupported} from './failures.js';
import {type AgentMethod, fieldsOf, type Unchecked} from './protocol.js';

/** The reply on opening a session. `models` is from a draft of the protocol, and agents still use it. */
export type Opened = Unchecked<NewSessionResponse> & {models?: unknown};
/** A request that changes one setting of the session. */
export type Change = {method: AgentMethod | 'session/set_model'; params: Frame};
export type Setting = {current: string; choices: string[]; change(value: string): Change};

export function modeSetting(opened: Opened): Setting {
  const {currentModeId, availableModes} = fieldsOf<SessionModeState>(opened.modes);
  return (
    configOption(opened.configOptions, 'mode') ?? {
      current: asString(currentModeId),
      choices: asObjects(availableModes).map(({id}) => asString(id)),
      change: modeId => ({method: 'session/set_mode', params: {modeId}}),
    }
  );
}

export function modelSetting(opened: Opened): Setting {
  const {currentModelId, availableModels} = asObject(opened.models);
  return (
    configOption(opened.configOptions, 'model') ?? {
      current: asString(currentModelId),
      choices: asObjects(availableModels).map(({modelId}) => asString(modelId)),
      change: modelId => ({method: 'session/set_model', params: {modelId}}),
    }
  );
}

export function modelChange(model: string, opened: Opened): Change | undefined {
  const setting = modelSetting(opened);
  if (model === setting.current) return undefined;
  if (setting.choices.includes(model)) return setting.change(model);
  throw new Unsupported(
    setting.choices.length === 0
      ? 'This agent offers no choice of model. Leave out `model`, or pass it in the arguments of the agent.'
      : `This agent does not offer the model "${model}". Choose from: ${setting.choices.join(', ')}.`,
  );
}

export function effortChange(effort: string, configOptions: unknown): Change {
  const setting = configOption(configOptions, 'thought_level');
  if (setting?.choices.includes(effort)) return setting.change(effort);
  throw new Unsupported(
    setting
      ? `This agent does not offer the effort "${effort}". Choose from: ${setting.choices.join(', ')}.`
      : 'This agent offers no choice of effort for its model. Leave out `effort`.',
  );
}

export function configOption(
  configOptions: unknown,
  category: 'mode' | 'model' | 'thought_level',
): Setting | undefined {
  const options: Unchecked<SessionConfigOption>[] = asObjects(configOptions);
  const isNamedSo = (label: unknown): boolean => asString(label).toLowerCase() === category;
  // The category is optional.
  const option =
    options.find(each => each.category === category) ??
    options.find(each => !each.category && [each.id, each.name].some(isNamedSo));
  if (!option) return undefined;
  const ungrouped = asObjects(option.options).flatMap(entry => asObjects(entry.options ?? [entry]));
  return {
    current: asString(option.currentValue),
    choices: ungrouped.map(({value}) => asString(value)),
    change: value => ({method: 'session/set_config_option', params: {configId: option.id, value}}),
  };
}
