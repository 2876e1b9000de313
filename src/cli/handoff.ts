import {HANDOFF_MS, type Handoff} from '../bridge/handoff.js';
import {duration} from '../bridge/kinds.js';
import type {Flag, Given} from './arguments.js';
import {EXIT, exitCodeOfError} from './exit-codes.js';
import {printError, printJson, printText} from './output.js';

export const DETACH_FLAGS: Flag[] = [
  {flag: 'detach', help: "hand the call to a worker process, and print the call's id"},
  {flag: 'handoff', kind: duration, default: HANDOFF_MS, help: 'how long --detach watches the start'},
];

export function printHandoff(handoff: Handoff, flags: Given['flags']): number {
  const {id, state, code, reason, log} = handoff;
  if (flags.json) {
    printJson(handoff);
  } else {
    if (state !== 'failed') printText(`${id}\n`);
    printError([code ?? state, reason].filter(Boolean).join(': ') + (log ? `\nThe worker's log: ${log}` : ''));
  }
  return state === 'failed' ? exitCodeOfError(code) : EXIT.ok;
}
