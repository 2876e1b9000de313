import type {Provider} from '../contract.js';
import {nested} from '../request/option-keys.js';
import type {CallDefaults} from '../request/request.js';
import {callback, checkFields, listOf, text} from '../request/value-types.js';
import {agentNamed, agentsOf, providerOf, readConfig} from './config.js';

export type ConfigOptions = {
  /** Further agents that need no entry in the file, such as `gemini`. */
  agents?: readonly string[];
  /** Told of a variable that is ignored. Default: `process.emitWarning`. */
  onWarning?(message: string): void;
};

export type UserConfig = {providers: Provider[]; defaults: CallDefaults; trusted: string[]};

/** The user's config file and variables, as options for `createBridge`. Rejects with a `BridgeError` for a mistake in the file. */
export async function loadConfig(options: ConfigOptions = {}): Promise<UserConfig> {
  checkFields('loadConfig', options, {agents: listOf(text('NAME')), onWarning: callback});
  const {agents = [], onWarning = message => process.emitWarning(message)} = options;
  const config = await readConfig(onWarning);
  const named = new Map([...agentsOf(config), ...agents.map(name => agentNamed(name, config))]);
  const providers = [...named].map(([name, agent]) => providerOf(name, agent));
  return {providers, defaults: nested(config.defaults), trusted: config.trusted};
}
