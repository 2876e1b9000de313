// The program that hosts one detached call. Its output is the log that the handoff names.
import {text as readAll} from 'node:stream/consumers';
import {Journal} from '../journal/journal.js';
import {systemClock} from '../process/clock.js';
import {onStopSignal} from '../process/stop-signals.js';
import {createBridge} from './bridge.js';
import {providerOf} from './config.js';
import type {Job} from './detach.js';

const say = (line: string): void => console.error(`${new Date().toISOString()} ${line}`);

async function recordedPrompt(stateDir: string, id: string): Promise<string> {
  const journal = new Journal(stateDir, systemClock);
  try {
    const request = await journal.use(store => store.request(id));
    if (!request) throw new Error(`The call ${id} has been pruned.`);
    return request.prompt;
  } finally {
    journal.close();
  }
}

const input = await readAll(process.stdin);
// A launcher whose call was not admitted hands over nothing.
if (input !== '') {
  const {request, agent, stateDir, admitted} = JSON.parse(input) as Job;
  const env = Object.fromEntries(Object.entries(agent.env ?? {}).map(([name, value]) => [name, value ?? undefined]));
  const bridge = createBridge({providers: [providerOf(request.provider, {...agent, env})], stateDir, admitted});
  const call = bridge.start({...request, prompt: await recordedPrompt(stateDir, request.id)});
  onStopSignal(call.cancel);
  say(`worker ${process.pid} hosts the call ${call.id}`);
  const {turn, error, warnings} = await call.outcome;
  for (const line of [...warnings, error ? `${error.code}: ${error.message}` : turn]) say(line);
  await bridge.close();
}
