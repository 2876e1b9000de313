import type {Secrets} from '../request/servers.js';
import type {Spec} from '../request/spec.js';
import type {Untimed} from '../settlement/facts.js';

const HIDDEN = '<hidden>';
const SECRET_FLAG = /^--?[\w-]*(?:key|token|secret|pass|auth|header)[\w-]*(?:=(.*))?$/is;
const SECRET_NAME = /key|token|secret|pass|pwd|auth|cred|cookie|session|dsn|(?:^|_)pat\b/i;
/** Under any name, this may be a key or an address that holds one. */
const LONG_WORD = /^\S{20,}$/;
/** The fields in which agents stream text. */
const STREAMED = new Set(['text', 'delta', 'thinking', 'partial_json']);
/** Fewer of a secret's first characters may well be something else. */
const TELLING_LENGTH = 8;
/** Such a value is likely to stand in an answer for other reasons: a short one, a word, a path or a bare address. */
const COMMON = /^(?:.{0,7}|[a-z]{0,15}|[/~].*|\w+:\/\/[^/@?]*\/?)$/is;

/**
 * Providers only see what stands for a secret, but a server or an agent may print the value, as in an error.
 * Gives the way to take it out of each fact of the call.
 */
export function concealer(secrets: Secrets, spec: Spec): (fact: Untimed) => Untimed {
  const stored = JSON.stringify(spec);
  const values = likelySecrets(secrets)
    .filter(value => !COMMON.test(value) && !stored.includes(value))
    .sort((a, b) => b.length - a.length);
  if (values.length === 0) return fact => fact;
  const keys = values.filter(value => !/\s|:\/\//.test(value));
  const longest = Math.max(1, ...keys.map(key => key.length));
  const tails = new Map<string, string>();
  return fact => {
    const conceal = (field: string, value: unknown): unknown => {
      if (typeof value !== 'string') return value;
      const whole = values.reduce((text, secret) => text.replaceAll(secret, HIDDEN), value);
      if (!STREAMED.has(field)) return whole;
      const stream = `${fact.type} ${field}`;
      const before = tails.get(stream) ?? '';
      tails.set(stream, (before + value).slice(-longest));
      return keys.reduce((piece, key) => withoutPartsOf(key, before, piece), whole);
    };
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

/** A model streams a key in pieces. This hides what a piece has of one that began `before` it, or that goes on after it. */
function withoutPartsOf(key: string, before: string, piece: string): string {
  let text = piece;
  for (let length = key.length - 1; length > 0; length--) {
    const [start, rest] = [key.slice(0, length), key.slice(length, length + text.length)];
    const goesOn = rest && before.endsWith(start) && text.startsWith(rest) && length + rest.length >= TELLING_LENGTH;
    if (goesOn) text = HIDDEN + text.slice(rest.length);
    if (length >= TELLING_LENGTH && text.endsWith(start)) text = text.slice(0, -length) + HIDDEN;
  }
  return text;
}

/** Most arguments and variables are no secret, but names of packages or regions that an answer may well mention. */
function likelySecrets(secrets: Secrets): string[] {
  return Object.entries(secrets).flatMap(([standIn, value], index, all) => {
    const flagged = SECRET_FLAG.exec(value)?.[1] ?? (SECRET_FLAG.test(all[index - 1]?.[1] ?? '') ? value : undefined);
    const [, , place, name = ''] = standIn.slice(0, -1).split(' ');
    const isWhole = place === 'env' ? SECRET_NAME.test(name) || LONG_WORD.test(value) : place !== 'arg';
    const secret = isWhole || value.includes('://') ? value : flagged;
    if (secret === undefined) return [];
    // The token of `Bearer token`, and the password and the keys in an address.
    const parts = secret.matchAll(
      /(?<=\b(?:Bearer|Basic|token) )\S+|(?<=\/\/[^:/]*:)[^@/]+(?=@)|(?<=[?&]\w+=)[^&#]+/gi,
    );
    return [secret, ...[...parts].map(([part]) => part)];
  });
}

/** For a process that settles another's call. It does not know the secrets, which a server's arguments may hold. */
export function withoutArguments(fact: Untimed): Untimed {
  if (fact.type !== 'range') return fact;
  const bare = <Member extends {command: string}>(member: Member): Member => ({
    ...member,
    command: member.command.split(' ')[0],
  });
  return {...fact, reaped: fact.reaped.map(bare), survivors: fact.survivors.map(bare)};
}
