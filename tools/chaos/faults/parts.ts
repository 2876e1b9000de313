// What the faults are made of.

import {acp, CONCLUDED, claude, codex, quote, send} from '../dialects.js';
import type {Changes, Dialect, Fault} from '../types.js';

export const MIB = 1024 * 1024;
export const ANY: Dialect[] = [codex, claude, acp];
export const HANGS = {finish: [], ends: 'TOOL_TIMEOUT', hangs: true};
export const STALLS = {
  finish: [],
  ends: 'TOOL_TIMEOUT/stall',
  request: {watchdog: {stallAfterMs: 300, stallGraceMs: 300}},
};
export const EXITED = 'AGENT_EXITED';

// Whatever an agent leaves behind reports its pid, and ends by itself within a minute.
export const STAY = quote('echo $$ >>strays; exec sleep 60');
export const QUIET = '</dev/null >/dev/null 2>&1';
export const DAEMON = `(env -i setsid /bin/sh -c ${STAY} ${QUIET} &)`;
export const STUBBORN = `(trap '' TERM; setsid sh -c ${STAY} ${QUIET} &)`;
const HOP = 'hop() { [ "$1" -lt 3000 ] && [ -e hops ] && printf . >>hops && sleep 0.02 && { hop $(($1 + 1)) & }; }';
export const HOPPER = `: >hops; (setsid sh -c ${quote(`${HOP}; hop 0`)} ${QUIET} &)`;
export const LIVE_ON = 'exec sleep 60';

export const bytes = (count: number): string => `head -c ${count} /dev/zero | tr '\\0' x`;
export const error = (willRetry: boolean, message: string): string =>
  codex.notify('error', {willRetry, error: {message}});
export const shell = (method: string, status: string): string =>
  codex.notify(method, {item: {type: 'commandExecution', id: 'sh', command: 'x', status}});
export const aside = (id: string): string =>
  codex.notify('item/completed', {item: codex.message('An aside.', id, 'commentary')});
export const asks = (method: string): string[] => [
  send({id: 0, method, params: {threadId: 'thread', sessionId: 'session'}}),
  `hear '"id":0'`,
];
export const failsWith = (line: string, ends: string): Changes => ({finish: [line, CONCLUDED], ends});

export const fault = (name: string, dialects: Dialect[], make: Fault['make'], weight = 10): Fault => ({
  name,
  dialects,
  make,
  weight,
});
