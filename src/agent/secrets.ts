import type {Secrets} from '../request/servers.js';
import type {Spec} from '../request/spec.js';
import type {Frame, Untimed} from '../settlement/facts.js';

const SECRET_FLAG = /^--?[\w-]*(?:key|token|secret|pass|auth|header)[\w-]*(?:=(.*))?$/is;
/** Such a value is likely to stand in an answer for other reasons: a short one, a word, a path or a bare address. */
const COMMON = /^(?:.{0,7}|[a-z]{0,15}|[/~].*|\w+:\/\/[^/@?]*\/?)$/is;

/** The frame with the real values in the place of what stands for them. */
export function revealed(frame: Frame, values: Secrets): Frame {
  const reveal = (value: unknown): unknown => {
    if (typeof value === 'string') return Object.hasOwn(values, value) ? values[value] : value;
    if (Array.isArray(value)) return value.map(reveal);
    if (!(value instanceof Object)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, reveal(item)]));
  };
  return reveal(frame) as Frame;
}

/**
 * Providers only see what stands for a secret, but a server or an agent may print the value, as in an error.
 * Gives the way to take it out of each fact of that agent.
 */
export function concealer(secrets: Secrets, spec: Spec): (fact: Untimed) => Untimed {
  const stored = JSON.stringify(spec);
  const values = likelySecrets(secrets)
    .filter(value => !COMMON.test(value) && !stored.includes(value))
    .sort((a, b) => b.length - a.length);
  if (values.length === 0) return fact => fact;
  const conceal = (_key: string, value: unknown): unknown =>
    typeof value === 'string' ? values.reduce((text, secret) => text.replaceAll(secret, '<hidden>'), value) : value;
  return fact => {
    try {
      return JSON.parse(JSON.stringify(fact, conceal));
    } catch {
      return {
        type: 'caveat',
        message: 'A frame was nested too deeply to be searched for secrets, and is not recorded.',
      };
    }
  };
}

/** Most arguments are no secret, and are the names of packages that an answer may well mention. */
function likelySecrets(secrets: Secrets): string[] {
  return Object.entries(secrets).flatMap(([standIn, value], index, all) => {
    const flagged = SECRET_FLAG.exec(value)?.[1] ?? (SECRET_FLAG.test(all[index - 1]?.[1] ?? '') ? value : undefined);
    const secret = standIn.split(' ')[2] !== 'arg' || value.includes('://') ? value : flagged;
    if (secret === undefined) return [];
    // The token of `Bearer token`, and the password and the keys in an address.
    const parts = secret.matchAll(
      /(?<=\b(?:Bearer|Basic|token) )\S+|(?<=\/\/[^:/]*:)[^@/]+(?=@)|(?<=[?&]\w+=)[^&#]+/gi,
    );
    return [secret, ...[...parts].map(([part]) => part)];
  });
}
