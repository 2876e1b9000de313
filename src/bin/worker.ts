// The program that hosts one detached call. Its output is the log that the handoff names.
import {appendFile} from 'node:fs';
import {text as readAll} from 'node:stream/consumers';
import {createBridge} from '../bridge/bridge.js';
import {providerOf} from '../config/config.js';
import type {Provider} from '../contract.js';
import type {Job} from '../remote/detach.js';
import {validatorOf} from '../request/schema.js';
import {frozen, type Spec, type Successor} from '../request/spec.js';

const input = await readAll(process.stdin);
// A launcher whose call was not admitted hands over nothing.
if (input !== '') {
  const {id, agents, secrets, stateDir, host, caveat} = JSON.parse(input) as Job;
  const bridge = createBridge({providers: [], stateDir, internal: {socket: host.socket}});
  const {system, stored, begin} = bridge.internal;
  // Not console.error, which would block on the log's disk.
  const say = (...lines: string[]): void => {
    const time = new Date(system.clock.date()).toISOString();
    appendFile(2, lines.map(line => `${time} ${line}\n`).join(''), () => {});
  };
  const spec = (await stored().store.spec(id)) as Spec | undefined;
  if (!spec) throw new Error(`The call ${id} has been pruned.`);
  const remade = ({provider, protocol}: Successor, index: number): Provider => {
    const agent = agents[index] ?? {};
    const env = Object.fromEntries(Object.entries(agent.env ?? {}).map(([name, value]) => [name, value ?? undefined]));
    return providerOf(provider, {...agent, env, type: protocol, standby: 0});
  };
  const providers = [remade(spec, 0), ...(spec.fallback ?? []).map((each, index) => remade(each, index + 1))] as const;
  const call = begin(
    {spec: frozen(spec), providers, secrets, validator: validatorOf(spec)},
    {admittedAs: host, caveat},
  );
  system.platform.onStopSignal(call.cancel);
  say(`worker ${process.pid} hosts the call ${id}`);
  const {turn, error, warnings} = await call.outcome;
  say(...warnings, error ? `${error.code}: ${error.message}` : turn);
  await bridge.close();
}
