import {AROUND_THE_CALL} from './around-the-call.mjs';
import {CLAUDE_AND_ACP} from './claude-and-acp.mjs';
import {ANY, fault} from './parts.mjs';
import {PROCESSES} from './processes.mjs';
import {TURN_AND_WIRE} from './turn-and-wire.mjs';

/** A change to the order or the weights changes what a seed draws. */
export const FAULTS = [
  fault('healthy', ANY, () => ({}), 40),
  ...TURN_AND_WIRE,
  ...PROCESSES,
  ...CLAUDE_AND_ACP,
  ...AROUND_THE_CALL,
];
