// The program that holds one answer against a JSON Schema, where that takes too long for a host to do itself.

import {systemClock} from '../base/clock.js';
import type {Frame} from '../outcome/facts.js';
import {Schemas} from '../request/schema.js';
import {Peer} from '../wire/peer.js';

/** Gives nothing if it is not done by the date `end`. */
function check(schema: Frame, json: string, end: number): {problem?: string} | undefined {
  const {validator} = new Schemas(end - systemClock.date()).compile(schema);
  const result = 'within' in validator ? validator.within(end - systemClock.date(), JSON.parse(json)) : undefined;
  return result && {problem: result.problem};
}

void new Peer(process.stdin, process.stdout, {check}).ended.then(() => process.exit());
