import type {AuthMethod} from '@agentclientprotocol/sdk';
import {
  type AgentOptions,
  asObject,
  asObjects,
  asString,
  type Channel,
  type Frame,
  type JsonRpc,
} from '../../src/provider.js';
import {type Variables, variablesOf} from '../home.js';
import type {AgentMethod, Unchecked} from './protocol.js';

/** `vars` and `varName` belong to the type `env_var`, which agents built on a draft of the protocol offer. */
type Method = Unchecked<AuthMethod> & Frame;
export type Environment = Pick<AgentOptions, 'env' | 'inheritEnv'>;

const KEY_VARIABLE = /\b[A-Z][A-Z\d_]*_(?:KEY|TOKEN)\b/g;
const NEEDS_PERSON = /oauth|browser|device.code|interactive|terminal/i;

/** Logs in with a key that is in the agent's environment. */
export class KeyLogin {
  readonly #channel: Channel;
  readonly #rpc: JsonRpc;
  readonly #environment: Environment;
  #hasTried = false;

  constructor(channel: Channel, rpc: JsonRpc, environment: Environment) {
    this.#channel = channel;
    this.#rpc = rpc;
    this.#environment = environment;
  }

  /** Whether the agent is now logged in. It is tried once. */
  async attempt(authMethods: unknown): Promise<boolean> {
    if (this.#hasTried) return false;
    this.#hasTried = true;
    // A replay has another environment, so the choice is recorded.
    const found = await this.#channel.lookUp?.(async () => ({
      methodId: keyMethodOf(authMethods, variablesOf(this.#environment)),
    }));
    if (!found?.methodId) return false;
    return this.#rpc.request('authenticate' satisfies AgentMethod, found).then(
      () => true,
      () => false,
    );
  }
}

function keyMethodOf(authMethods: unknown, variables: Variables): string | undefined {
  const isSet = (name: string): boolean => Boolean(variables[name]);
  const method = asObjects(authMethods).find(each => takesOnlyKey(each, isSet));
  return method && asString(method.id);
}

function takesOnlyKey(method: Method, isSet: (name: string) => boolean): boolean {
  if (method.type === 'env_var') {
    const needed = asObjects(method.vars ?? [{name: method.varName}]).filter(({optional}) => optional !== true);
    return needed.length > 0 && needed.every(({name}) => isSet(asString(name)));
  }
  const meta = asObject(method._meta);
  const words = [method.id, method.name, method.description].map(asString).join(' ');
  if ((method.type ?? meta.type ?? 'agent') !== 'agent' || meta['terminal-auth'] || NEEDS_PERSON.test(words))
    return false;
  // The protocol has no field for it, so the variable is in the description, or is the id, as in "acme-api-key".
  const idAsVariable = asString(method.id).toUpperCase().replaceAll('-', '_');
  return `${words} ${idAsVariable}`.match(KEY_VARIABLE)?.some(isSet) ?? false;
}
