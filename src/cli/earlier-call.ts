// The agents with which the command goes on from a recorded call.
import {invalid} from '../base/errors.js';
import type {CallRecord} from '../index.js';
import {reviewersIn} from '../request/reviewers.js';
import type {Given} from './arguments.js';

type Request = CallRecord['request'];

/** The `--bin` that the call had for this provider. */
export function programOf(id: string, request: Request, provider: string, flags: Given['flags']): {bin?: string} {
  const {bridge_bin: bin, bridge_hasArgs: hasArgs} = (provider === request.provider && request.metadata) || {};
  if (hasArgs && flags.arg === undefined && flags.bin === undefined)
    throw invalid(`The call ${id} had --arg, which is never stored. Pass it again, or pass --bin to go on with none.`);
  return {bin};
}

export function reviewersOf({review}: Pick<Request, 'review'>): string[] {
  return reviewersIn(review).map(({provider}) => provider);
}
