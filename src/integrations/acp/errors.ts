import {RequestError} from '@agentclientprotocol/sdk';
import {BridgeError} from '../../base/errors.js';
import type {OutcomeError} from '../../index.js';
import {errorLine} from '../outcome-text.js';

const INVALID_PARAMS = -32602;
const INTERNAL_ERROR = -32603;

export function failureOf(error: OutcomeError, data: object): RequestError {
  return new RequestError(INTERNAL_ERROR, errorLine(error), data);
}

/** The SDK would say no more than "Internal error" of a request that the bridge refuses. */
export function refusing<Reply>(work: () => Promise<Reply>): Promise<Reply> {
  return work().catch(error => {
    if (!(error instanceof BridgeError)) throw error;
    const {code, message} = error;
    const number = code === 'INVALID_REQUEST' || code === 'UNSUPPORTED' ? INVALID_PARAMS : INTERNAL_ERROR;
    throw new RequestError(number, `${code}: ${message}`, {error: {code, message}});
  });
}
