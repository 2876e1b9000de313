// The program that hosts one detached call. Its output is the log that the handoff names.
import {appendFile} from 'node:fs';
import {text as readAll} from 'node:stream/consumers';
import {createBridge} from '../bridge/bridge.js';
import {providerOf} from '../config/config.js';
import type {Job} from '../remote/detach.js';
import {validatorOf} from '../request/schema.js';
import {frozen, type Spec} from '../request/spec.js';

const input = await readAll(process.stdin);
// A launcher whose call was not admitted hands over nothing.
if (input !== '') {
  const {id, agent, stateDir, host} = JSON.parse(input) as Job;
  const bridge = createBridge({providers: [], stateDir, internal: {socket: host.socket}});
  const {system, stored, begin} = bridge.internal;
  // Not console.error, which would block on the log's disk.
  const say = (...lines: string[]): void => {
    const time = new Date(system.clock.date()).toISOString();
    appendFile(2, lines.map(line => `${time} ${line}\n`).join(''), () => {});
  };
  const spec = (await stored().store.spec(id)) as Spec | undefined;
  if (!spec) throw new Error(`The call ${id} has been pruned.`);
  const env = Object.fromEntries(Object.entries(agent.env ?? {}).map(([name, value]) => [name, value ?? undefined]));
  const provider = providerOf(spec.provider, {...agent, env, type: spec.protocol, standby: 0});
  const call = begin({spec: frozen(spec), provider, validator: validatorOf(spec)}, host);
  system.platform.onStopSignal(call.cancel);
  say(`worker ${process.pid} hosts the call ${id}`);
  const {turn, error, warnings} = await call.outcome;
  say(...warnings, error ? `${error.code}: ${error.message}` : turn);
  await bridge.close();
}
