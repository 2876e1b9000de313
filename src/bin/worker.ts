// The program that hosts one detached call, or one batch. Its output is the log that the handoff names.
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
  const calls = await beginJob(job, host, providerOf);
  system.platform.onStopSignal(() => {
    for (const call of calls) call.cancel();
  });
  say(`worker ${process.pid} hosts ${job.isBatch ? `a batch of ${calls.length}, from ` : ''}the call ${job.id}`);
  for (const call of calls) {
    const {turn, error, warnings} = await call.outcome;
    say(...warnings, error ? `${error.code}: ${error.message}` : turn);
  }
  await host.release();
}
