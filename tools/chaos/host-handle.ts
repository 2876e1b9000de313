// Starts a host process and gives it orders.

import {fork} from 'node:child_process';
import {once} from 'node:events';
import {setTimeout as sleep} from 'node:timers/promises';
import {processesWith} from '../machine.js';
import {watchDecoy} from './decoys.js';
import type {Orders, Trial} from './types.js';

export type Host = {
  stateDir: string;
  exited: Promise<unknown>;
  harmToDecoy(): string | undefined;
  /** Stays pending if the host dies. */
  ask<Name extends keyof Orders>(order: Name, ...details: Parameters<Orders[Name]>): ReturnType<Orders[Name]>;
  kill(): boolean;
  /** The pids of its programs whose command has this in it. */
  helpers(name: string): number[];
  /** The last one may not have ended yet. */
  stops: Trial['stops'];
  pause(ms: number): Promise<void>;
  /** Gives whether the host exited by itself, as one must that has nothing left to do. */
  dismiss(): Promise<boolean>;
};

export async function startHost(root: string, stateDir: string, isSabotaged = false): Promise<Host> {
  const child = fork(new URL('host.js', import.meta.url), [root, stateDir, isSabotaged ? 'sabotaged' : ''], {
    execArgv: ['--expose-gc'],
    env: {PATH: '/usr/bin:/bin', HOME: root, CHAOS_HOST: stateDir},
    cwd: root,
    // Ctrl-C is for the harness alone.
    detached: true,
    serialization: 'advanced',
    stdio: ['ignore', 'ignore', 'inherit', 'ipc', 'pipe'],
  });
  const exited = once(child, 'exit');
  const [greeting] = await Promise.race([once(child, 'message'), exited]);
  if (!greeting?.decoy) throw new Error('The host did not start. Run "npm run build" first.');
  const waiting = new Map<number, (answer: unknown) => void>();
  let tickets = 0;
  let pausers = 0;
  const stops: Trial['stops'] = [];
  child.on('message', ({ticket, answer}: {ticket: number; answer: unknown}) => {
    waiting.get(ticket)?.(answer);
    waiting.delete(ticket);
  });
  return {
    stateDir,
    exited,
    harmToDecoy: watchDecoy(root, greeting.decoy),
    ask: (order, ...[details]) =>
      new Promise(resolve => {
        waiting.set(tickets, resolve);
        child.send({ticket: tickets++, order, details}, () => {});
      }) as never,
    kill: () => child.kill('SIGKILL'),
    helpers: name =>
      processesWith(`CHAOS_HOST=${stateDir}`).flatMap(({pid, command}) => (command.includes(name) ? pid : [])),
    stops,
    async pause(ms) {
      if (pausers++ === 0) stops.push({from: Date.now(), to: Number.POSITIVE_INFINITY});
      child.kill('SIGSTOP');
      await sleep(ms);
      if (--pausers > 0) return;
      child.kill('SIGCONT');
      Object.assign(stops.at(-1) ?? {}, {to: Date.now()});
    },
    async dismiss() {
      child.kill('SIGCONT');
      if (child.connected) child.disconnect();
      const timer = setTimeout(() => child.kill('SIGKILL'), 10_000);
      const [code] = await exited;
      clearTimeout(timer);
      child.stdio[4]?.destroy();
      return code === 0;
    },
  };
}
