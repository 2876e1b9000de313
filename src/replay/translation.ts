import type {Frame} from '../outcome/facts.js';
import {asObject, isObject} from '../wire/shape.js';

const UUID = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/;
const PATH_KEY = /(?:path|cwd|root|dir)s?$/i;
/** What a person or the model wrote, which is never translated. */
const PROSE_KEY = /^(?:text|delta|content|result)$/;

/** What makes a live host's frame the same step as a recorded one, whatever its ids and its prompt. */
export function stepOf({method, type, request}: Frame): string {
  return [method ?? type ?? 'reply', asObject(request).subtype].filter(Boolean).join(' ');
}

/** The id under which a request of JSON-RPC, or of Claude Code's control channel, is to be answered. */
export function requestIdOf(frame: Frame): unknown {
  return frame.method === undefined ? frame.request_id : frame.id;
}

/** The id of the request that this frame answers. */
export function replyIdOf(frame: Frame): unknown {
  return frame.method === undefined ? (frame.id ?? asObject(frame.response).request_id) : undefined;
}

export function refusalOf(request: Frame): Frame {
  const message = `The recording holds no answer to ${stepOf(request)}.`;
  return request.method === undefined
    ? {type: 'control_response', response: {subtype: 'error', request_id: request.request_id, error: message}}
    : {jsonrpc: '2.0', id: request.id, error: {code: -32601, message}};
}

/** Rewrites the recorded agent's frames with the ids and the folder of the live host. */
export class Translation {
  readonly #requestIds = new Map<unknown, unknown>();
  readonly #names = new Map<string, string>();
  readonly #folder: {recorded: string; live: string} | undefined;

  constructor(folder?: {recorded: string; live: string}) {
    this.#folder = folder;
  }

  /** Notes what the live host calls the things that the recorded host named in the same step. */
  learn(recorded: Frame, live: Frame): void {
    if (requestIdOf(recorded) !== undefined) this.#requestIds.set(requestIdOf(recorded), requestIdOf(live));
    this.#pair(recorded, live);
  }

  /** The frame for the live host. */
  of(frame: Frame): Frame {
    const isReply = frame.method === undefined && this.#requestIds.has(frame.id);
    const addressed = isReply ? {...frame, id: this.#requestIds.get(frame.id)} : frame;
    if (!this.#folder && this.#names.size === 0) return addressed;
    return JSON.parse(JSON.stringify(addressed), (key, value) =>
      typeof value === 'string' ? this.#translate(key, value) : value,
    );
  }

  #pair(recorded: unknown, live: unknown): void {
    if (typeof recorded === 'string' && typeof live === 'string' && UUID.test(recorded)) {
      if (recorded !== live) this.#names.set(recorded, live);
    } else if (Array.isArray(recorded) && Array.isArray(live)) {
      for (const [index, item] of recorded.entries()) this.#pair(item, live[index]);
    } else if (isObject(recorded) && isObject(live)) {
      for (const [key, item] of Object.entries(recorded)) this.#pair(item, live[key]);
    }
  }

  #translate(key: string, value: string): string {
    if (PROSE_KEY.test(key)) return value;
    const folder = this.#folder;
    if (
      folder &&
      PATH_KEY.test(key) &&
      value.startsWith(folder.recorded) &&
      /^(?:[\\/]|$)/.test(value.slice(folder.recorded.length))
    )
      return folder.live + value.slice(folder.recorded.length);
    return this.#names.get(value) ?? value;
  }
}
