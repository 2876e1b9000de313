// The program that hosts one detached call. Its output is the log that the handoff names.
import {appendFile} from 'node:fs';
import {text as readAll} from 'node:stream/consumers';
import {Host} from '../bridge/host.js';
import {beginJob} from '../bridge/worker.js';
import {providerOf} from '../config/config.js';
import type {Job} from '../registry/detach.js';

const input = await readAll(process.stdin);
// A launcher whose call was not admitted hands over nothing.
if (input !== '') {
  const job = JSON.parse(input) as Job;
  const host = new Host({providers: [], stateDir: job.stateDir}, {socket: job.host.socket});
  const {system} = host.shared;
  // Not console.error, which would block on the log's disk.
  const say = (...lines: string[]): void => {
    const time = new Date(system.clock.date()).toISOString();
    appendFile(2, lines.map(line => `${time} ${line}\n`).join(''), () => {});
  };
  const call = await beginJob(job, host, providerOf);
  system.platform.onStopSignal(call.cancel);
  say(`worker ${process.pid} hosts the call ${job.id}`);
  const {turn, error, warnings} = await call.outcome;
  say(...warnings, error ? `${error.code}: ${error.message}` : turn);
  await host.release();
}
