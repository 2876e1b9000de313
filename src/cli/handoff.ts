import {HANDOFF_MS, type Handoff} from '../remote/handoff.js';
import {duration} from '../request/value-types.js';
import type {Flag, Given} from './arguments.js';
import {EXIT, exitCodeOfError} from './exit-codes.js';
import type {Output} from './output.js';

export const DETACH_FLAGS: Flag[] = [
  {flag: 'detach', help: "hand the call to a worker process, and print the call's id"},
  {flag: 'handoff', kind: duration, default: HANDOFF_MS, help: 'how long --detach watches the start'},
];

export function printHandoff(handoff: Handoff, flags: Given['flags'], out: Output): number {
  const {id, state, code, reason, log} = handoff;
  if (flags.json) {
    out.json(handoff);
  } else {
    if (state !== 'failed') out.text(`${id}\n`);
    out.error([code ?? state, reason].filter(Boolean).join(': ') + (log ? `\nThe worker's log: ${log}` : ''));
  }
  return state === 'failed' ? exitCodeOfError(code) : EXIT.ok;
}
