// Starts a host process and gives it orders.

import {fork} from 'node:child_process';
import {once} from 'node:events';
import {setTimeout as sleep} from 'node:timers/promises';
import {watchDecoy} from './decoys.js';
import type {Orders} from './types.js';

export type Host = {
  stateDir: string;
  exited: Promise<unknown>;
  harmToDecoy(): string | undefined;
  /** Stays pending if the host dies. */
  ask<Name extends keyof Orders>(order: Name, ...details: Parameters<Orders[Name]>): ReturnType<Orders[Name]>;
  kill(): boolean;
  pause(ms: number): Promise<void>;
  /** Gives whether the host exited by itself, as one must that has nothing left to do. */
  dismiss(): Promise<boolean>;
};

export async function startHost(root: string, stateDir: string, isSabotaged = false): Promise<Host> {
  const child = fork(new URL('host.js', import.meta.url), [root, stateDir, isSabotaged ? 'sabotaged' : ''], {
    execArgv: ['--expose-gc'],
    env: {PATH: '/usr/bin:/bin', HOME: root},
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
    async pause(ms) {
      if (pausers++ === 0) child.kill('SIGSTOP');
      await sleep(ms);
      if (--pausers === 0) child.kill('SIGCONT');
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
