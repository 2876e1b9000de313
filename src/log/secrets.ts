import type {Untimed} from '../outcome/facts.js';
import type {Secrets} from '../request/servers.js';
import type {Spec} from '../request/spec.js';

const HIDDEN = '<hidden>';
const SECRET_FLAG = /^--?[\w-]*(?:key|token|secret|pass|auth|header)[\w-]*(?:=(.*))?$/is;
const SECRET_NAME = /key|token|secret|pass|pwd|auth|cred|cookie|session|dsn|(?:^|_)pat\b/i;
/** Stricter, since an environment also has names such as GIT_AUTHOR_NAME and TERM_SESSION_ID. */
const SECRET_VARIABLE =
  /(?:KEY|TOKEN|SECRETS?|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?)(?:_|\d*$)|(?:^|_)(?:PASS|PAT|DSN|COOKIE|AUTH|HEADERS?)$|._PWD$/i;
const PASSWORD_IN_URL = /(?<=\/\/[^:/\s]*:)[^@/\s]+(?=@)/g;
/** Under any name, this may be a key or an address that holds one. */
const LONG_WORD = /^\S{20,}$/;
/** The fields in which agents stream text. */
const STREAMED = new Set(['text', 'delta', 'thinking', 'partial_json']);
/** Fewer of a secret's first characters may well be something else. */
const TELLING_LENGTH = 8;
/** Such a value is likely to stand in an answer for other reasons: a short one, a word, a path or a bare address. */
const COMMON = /^(?:.{0,7}|[a-z]{0,15}|[/~](?![a-z\d+/]{39}$).*|\w+:\/\/[^/@?]*\/?)$/is;

/**
 * Takes secrets out of each fact of a call: those of its MCP servers, and those in its programs' environments. A server may
 * print one in an error, and a model may run `env`.
 */
export class Concealer {
  readonly #spec: Spec;
  /** The longest first. */
  #values: string[] = [];
  /** The start of any value, and its longest length. */
  #starts = /$^/;
  #longest = 0;
  /** The end of each stream so far. */
  readonly #tails = new Map<string, string>();

  constructor(spec: Spec, secrets: Secrets = {}) {
    this.#spec = spec;
    this.#add(likelySecrets(secrets));
  }

  learn(env: Record<string, string | undefined>): void {
    this.#add(
      Object.entries(env).flatMap(([name, value = '']) => [
        ...(SECRET_VARIABLE.test(name) && !name.startsWith('GIT_CONFIG_') ? [value, ...partsOf(value)] : []),
        ...(value.match(PASSWORD_IN_URL) ?? []),
      ]),
    );
  }

  readonly conceal = (fact: Untimed): Untimed => {
    if (this.#values.length === 0) return fact;
    try {
      return this.#walk(fact, fact.type, '') as Untimed;
    } catch {
      return {
        type: 'caveat',
        message: 'A frame was nested too deeply to be searched for secrets, and is not recorded.',
      };
    }
  };

  #add(found: string[]): void {
    const fresh = found.filter(value => !COMMON.test(value) && !this.#values.includes(value));
    if (fresh.length === 0) return;
    // What the request itself holds is stored anyway, and the answer may need it.
    const stored = JSON.stringify(this.#spec);
    this.#values = [...this.#values, ...fresh.filter(value => !stored.includes(value))].sort(
      (a, b) => b.length - a.length,
    );
    this.#starts = new RegExp(
      this.#values.map(value => value.slice(0, TELLING_LENGTH).replace(/\W/g, '\\$&')).join('|'),
    );
    this.#longest = this.#values[0]?.length ?? 0;
  }

  /** Copies only what holds a secret, since a flood has a million facts. */
  #walk(value: unknown, type: string, field: string): unknown {
    if (typeof value === 'string')
      return STREAMED.has(field) ? this.#inStream(value, `${type} ${field}`) : this.#inText(value);
    if (!(value instanceof Object)) return value;
    let copy: Record<string, unknown> | undefined;
    for (const key in value) {
      const part = (value as Record<string, unknown>)[key];
      const concealed = this.#walk(part, type, key);
      if (Object.is(concealed, part)) continue;
      copy ??= Object.assign(Array.isArray(value) ? [] : {}, value as Record<string, unknown>);
      copy[key] = concealed;
    }
    return copy ?? value;
  }

  #inText(text: string): string {
    return this.#starts.test(text)
      ? this.#values.reduce((rest, secret) => rest.replaceAll(secret, HIDDEN), text)
      : text;
  }

  #inStream(piece: string, stream: string): string {
    const before = this.#tails.get(stream) ?? '';
    const isTouched = this.#starts.test(before + piece);
    this.#tails.set(stream, (before + piece).slice(isTouched ? -this.#longest : -TELLING_LENGTH));
    if (!isTouched) return piece;
    const keys = this.#values.filter(value => !/\s|:\/\//.test(value));
    return keys.reduce((text, key) => withoutPartsOf(key, before, text), this.#inText(piece));
  }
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
    return [secret, ...partsOf(secret)];
  });
}

/** The token of `Bearer token`, and the password and the keys in an address. */
function partsOf(secret: string): string[] {
  const tokens = secret.match(/(?<=\b(?:Bearer|Basic|token) )\S+|(?<=[?&]\w+=)[^&#]+/gi) ?? [];
  return [...tokens, ...(secret.match(PASSWORD_IN_URL) ?? [])];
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
