// How a worker hosts the one call that its launcher has handed it.
import type {Call} from '../call/handle.js';
import type {ConfiguredAgent} from '../config/config.js';
import type {Provider} from '../contract.js';
import type {Job} from '../registry/detach.js';
import {validatorOf} from '../request/schema.js';
import {agentsIn, frozen, type Spec, type Successor} from '../request/spec.js';
import type {Host} from './host.js';

export async function beginJob(
  {id, agents, secrets, host: admittedAs, caveat}: Job,
  host: Host,
  providerOf: (name: string, agent: ConfiguredAgent) => Provider,
): Promise<Call> {
  const spec = (await host.stored('A worker').store.spec(id)) as Spec | undefined;
  if (!spec) throw new Error(`The call ${id} has been pruned.`);
  const remade = ({provider, protocol}: Successor, index: number): Provider => {
    const agent = agents[index] ?? {};
    const env = Object.fromEntries(Object.entries(agent.env ?? {}).map(([name, value]) => [name, value ?? undefined]));
    return providerOf(provider, {...agent, env, type: protocol, standby: 0});
  };
  const providers = agentsIn(spec).map(remade) as [Provider, ...Provider[]];
  const reviewers = providers.splice(1 + (spec.fallback?.length ?? 0));
  return host.begin(
    {spec: frozen(spec), providers, reviewers, secrets, validator: validatorOf(spec)},
    {admittedAs, caveat},
  );
}
