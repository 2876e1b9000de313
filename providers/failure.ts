import {asNumber, type Report} from '../src/provider.js';

export type Failure = Extract<Report, {type: 'failed'}>;
export type Cause = Pick<Failure, 'code' | 'reason'>;

/** Agents give the end of a usage limit in seconds since 1970. */
export function retryAtOf(seconds: unknown): Pick<Failure, 'retryAt'> {
  const time = new Date(asNumber(seconds) * 1000);
  return time.getTime() > 0 ? {retryAt: time.toISOString()} : {};
}
