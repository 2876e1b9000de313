// How a worker hosts the call, or the batch, that its launcher has handed it.
import type {Call} from '../call/handle.js';
import type {ConfiguredAgent} from '../config/config.js';
import type {Provider} from '../contract.js';
import type {Job} from '../registry/detach.js';
import type {Tasks} from '../request/batch.js';
import type {Task} from '../request/check.js';
import {validatorOf} from '../request/schema.js';
import {agentsIn, frozen, type Spec, type Successor} from '../request/spec.js';
import {unpacked} from '../store/packed-specs.js';
import type {Host} from './host.js';

export async function beginJob(
  {id, agents, secrets, host: admittedAs, createdAt, isBatch, caveat}: Job,
  host: Host,
  providerOf: (name: string, agent: ConfiguredAgent) => Provider,
): Promise<Call[]> {
  const providers = new Map<string, Provider>();
  const remade = ({provider: name, protocol}: Successor): Provider => {
    const agent = agents[name] ?? {};
    const env = Object.fromEntries(Object.entries(agent.env ?? {}).map(([key, value]) => [key, value ?? undefined]));
    if (!providers.has(name)) providers.set(name, providerOf(name, {...agent, env, type: protocol, standby: 0}));
    return providers.get(name) as Provider;
  };
  const taskOf = (spec: Spec): Task => {
    const own = agentsIn(spec).map(remade) as [Provider, ...Provider[]];
    const reviewers = own.splice(1 + (spec.fallback?.length ?? 0));
    return {spec: frozen(spec), providers: own, reviewers, secrets, validator: validatorOf(spec)};
  };
  const {store} = host.stored('A worker');
  const specs = isBatch ? [...unpacked(await store.specsOf(admittedAs.socket))] : [(await store.spec(id)) as Spec];
  if (!specs[0]) throw new Error(`The call ${id} has been pruned.`);
  if (isBatch) return host.beginBatch(specs.map(taskOf) as Tasks, {admittedAs, createdAt, caveat});
  return [host.begin(taskOf(specs[0]), {admittedAs, caveat})];
}
