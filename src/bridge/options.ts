import {type Feature, PERMISSIONS} from '../call/seam.js';
import {invalid} from '../settlement/errors.js';
import type {Frame} from '../settlement/facts.js';
import {asObject, isObject} from '../wire/shape.js';
import {callback, count, duration, durationOrZero, identifier, type Kind, text, word} from './kinds.js';

export type Option = {
  /** Its name in a request. A dot leads into a group. */
  key: string;
  kind: Kind;
  flag?: string;
  help?: string;
  default?: unknown;
  /** Where else a default may come from. Children inherit variables, so only time limits have one. */
  from?: readonly ('variable' | 'config')[];
  needs?: Feature;
};

export const level: Kind = {
  expects: `one of ${PERMISSIONS.join(', ')}`,
  accepts: value => PERMISSIONS.some(name => name === value),
  placeholder: 'LEVEL',
};

const schema: Kind = {
  expects: 'a JSON Schema object or a Standard Schema',
  accepts: value => isObject(value) || (typeof value === 'function' && '~standard' in value),
};
const signal: Kind = {expects: 'an AbortSignal', accepts: value => value instanceof AbortSignal};

const MINUTE = 60_000;
const ANYWHERE = ['variable', 'config'] as const;

/** Every option of a request. The library's check, the flags, the variables, the config keys and the help follow from this. */
export const OPTIONS: readonly Option[] = [
  {key: 'cwd', flag: 'cwd', kind: text('DIR'), help: 'the folder to work in (default: the current one)'},
  {
    key: 'permissions',
    flag: 'permissions',
    kind: level,
    default: 'read-only',
    from: ['config'],
    help: PERMISSIONS.join(', '),
  },
  {key: 'model', flag: 'model', kind: word('NAME'), needs: 'model', help: "the model (default: the agent's own)"},
  {
    key: 'instructions',
    flag: 'instructions',
    kind: text('TEXT'),
    needs: 'instructions',
    help: "added to the agent's own instructions",
  },
  {
    key: 'resume',
    flag: 'resume',
    kind: word('SESSION'),
    needs: 'resume',
    help: 'continue the conversation with this sessionId',
  },
  {
    key: 'timeoutMs',
    flag: 'timeout',
    kind: duration,
    default: 120 * MINUTE,
    from: ANYWHERE,
    help: 'the deadline of the whole call',
  },
  {
    key: 'startupMs',
    flag: 'startup-timeout',
    kind: duration,
    default: MINUTE,
    from: ANYWHERE,
    help: 'from the spawn until the agent accepts the turn',
  },
  {
    key: 'teardownMs',
    flag: 'teardown',
    kind: duration,
    default: 5000,
    from: ANYWHERE,
    help: "for ending the agent's processes",
  },
  {
    key: 'id',
    flag: 'id',
    kind: identifier('ID'),
    help: 'repeating a request with its id gives the same outcome (default: random)',
  },
  {key: 'label', flag: 'label', kind: text('TEXT'), help: 'shown by list'},
  {
    key: 'watchdog.stallAfterMs',
    flag: 'stall-after',
    kind: durationOrZero,
    default: 10 * MINUTE,
    from: ANYWHERE,
    help: 'of silence, then the agent is challenged; 0 is never',
  },
  {
    key: 'watchdog.stallGraceMs',
    flag: 'stall-grace',
    kind: durationOrZero,
    default: 10 * MINUTE,
    from: ANYWHERE,
    help: 'more of it, then the call ends; 0 is never',
  },
  {
    key: 'watchdog.childNoticeMs',
    flag: 'child-notice',
    kind: durationOrZero,
    default: 60 * MINUTE,
    from: ANYWHERE,
    help: 'of one live shell command, then a notice; 0 is never',
  },
  {
    key: 'watchdog.childCeilingMs',
    flag: 'child-ceiling',
    kind: durationOrZero,
    default: 90 * MINUTE,
    from: ANYWHERE,
    help: 'of it, then the call ends; 0 is never',
  },
  {key: 'name', flag: 'name', kind: identifier('NAME'), help: 'only one live call may have it'},
  {key: 'prepare', flag: 'prepare', kind: text('COMMAND'), help: 'a shell command that makes the folder ready, once'},
  {
    key: 'reprepare',
    flag: 'reprepare',
    kind: identifier('ID'),
    help: 'run it again after this call was interrupted in it',
  },
  {
    key: 'retries',
    flag: 'retries',
    kind: count(0),
    default: 0,
    from: ['config'],
    help: 'after a rate limit, an overload or a crash',
  },
  {key: 'schema', kind: schema, needs: 'schema'},
  {key: 'approvalMs', kind: duration, default: 5 * MINUTE},
  {key: 'onApproval', kind: callback, needs: 'approvals'},
  {key: 'signal', kind: signal},
];

/** Values by their options' keys, in the shape of a request. */
export function nested(values: Frame): Frame {
  const request: Frame = {};
  for (const [key, value] of Object.entries(values)) {
    const [name = '', inner] = key.split('.');
    request[name] = inner === undefined ? value : {...asObject(request[name]), [inner]: value};
  }
  return request;
}

/** The reverse of `nested`. */
export function flattened({watchdog = {}, ...request}: Frame): Frame {
  if (!isObject(watchdog)) throw invalid('`watchdog` must be an object, such as {stallAfterMs: 0}.');
  return {
    ...request,
    ...Object.fromEntries(Object.entries(watchdog).map(([key, value]) => [`watchdog.${key}`, value])),
  };
}
