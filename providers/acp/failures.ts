import {AgentRefusal, asObject, asString, type Frame, type Report} from '../../src/provider.js';

export type Failure = Extract<Report, {type: 'failed'}>;

const AUTH_REQUIRED = -32000;
const RESOURCE_NOT_FOUND = -32002;

/** The handshake showed that this agent cannot do what the request asks. */
export class Unsupported extends Error {}

/** `resuming` is the session that was being opened. An error that is neither kind is the call's to judge. */
export function failureOf(error: unknown, authMethods: Frame[], resuming?: string): Failure | undefined {
  if (error instanceof Unsupported) return {type: 'failed', code: 'UNSUPPORTED', message: error.message};
  if (!(error instanceof AgentRefusal)) return undefined;
  const words = wordsOf(error);
  const status = Number(/\b(?:status|API Error|HTTP):? (\d{3})\b/i.exec(words)?.[1]);
  if (error.code === AUTH_REQUIRED || status === 401) {
    const methods = authMethods.map(describeLogin).join('; ');
    const message = `The agent needs a login: ${words}. Log in with the agent itself${methods && `. It offers: ${methods}`}.`;
    return {type: 'failed', code: 'AUTH_FAILED', message};
  }
  if (status === 429) return {type: 'failed', code: 'RATE_LIMITED', message: words};
  if (resuming === undefined) return {type: 'failed', code: 'TURN_FAILED', message: words};

  // Agents mostly pass these on as an internal error, so only the words tell them apart.
  const message = `The agent cannot resume ${resuming}: ${words}`;
  if (/active writer|in use|locked/i.test(words)) return {type: 'failed', code: 'SESSION_BUSY', message};
  const isUnknown = /(?<!method )not found|no rollout|(no such|unknown|invalid) (session|thread)/i.test(words);
  const code = isUnknown || error.code === RESOURCE_NOT_FOUND ? 'SESSION_NOT_FOUND' : 'TURN_FAILED';
  return {type: 'failed', code, message};
}

/** The message is often just "Internal error", with the cause in `data`. */
function wordsOf({message, data}: AgentRefusal): string {
  const details = asString(data) || asString(asObject(data).details) || asString(asObject(data).message);
  return details && !message.includes(details) ? `${message} (${details})` : message;
}

function describeLogin({id, name, description}: Frame): string {
  return (asString(name) || asString(id)) + (asString(description) && ` (${description})`);
}
