import {AROUND_THE_CALL} from './around-the-call.js';
import {CLAUDE_AND_ACP} from './claude-and-acp.js';
import {FILES} from './files.js';
import {NEIGHBOURS} from './neighbours.js';
import {ANY, fault} from './parts.js';
import {PROCESSES} from './processes.js';
import {TURN_AND_WIRE} from './turn-and-wire.js';

/** A change to the order or the weights changes what a seed draws. */
export const FAULTS = [
  fault('healthy', ANY, () => ({}), 40),
  ...TURN_AND_WIRE,
  ...PROCESSES,
  ...CLAUDE_AND_ACP,
  ...AROUND_THE_CALL,
  ...NEIGHBOURS,
  ...FILES,
];
