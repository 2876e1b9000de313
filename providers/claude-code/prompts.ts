import type {Channel, Frame, Setup} from '../../src/provider.js';
import type {Result} from './frames.js';

/** A leading `/command`, or an `@file`. */
const SPECIAL = /^\s*\/|(?:^|\s)@/;

/** Sends the prompt, steers and challenges, and knows which of them a result answers. */
export class Prompts {
  readonly #channel: Channel;
  /** Those that no result has answered yet, and whether Claude Code has taken each from its queue. */
  readonly #unanswered = new Map<unknown, 'queued' | 'taken'>();
  readonly #challenges = new Set<unknown>();
  #hasBegunTurn = false;
  /** Older versions do not know `client_composed`. */
  takesTextAsItIs = true;

  constructor(channel: Channel) {
    this.#channel = channel;
  }

  get isAnyUnanswered(): boolean {
    return this.#unanswered.size > 0;
  }

  /** A steer that came too late for a result gets one of its own. A challenge's is not worth waiting for. */
  get isAnyAwaited(): boolean {
    return [...this.#unanswered.keys()].some(uuid => !this.#challenges.has(uuid));
  }

  stateOf(uuid: string | undefined): 'queued' | 'taken' | undefined {
    return this.#unanswered.get(uuid);
  }

  send(text: string, fields: Frame = {}, images: Setup['images'] = []): string {
    const uuid = this.#channel.nextId();
    this.#unanswered.set(uuid, 'queued');
    // Only the last block of a message is searched for commands and files, and a blank one is not sent to the model.
    const isShielded = !this.takesTextAsItIs && SPECIAL.test(text);
    const blocks = [
      ...images.map(({mediaType, data}) => ({type: 'image', source: {type: 'base64', media_type: mediaType, data}})),
      ...(isShielded ? [text, ' '] : [text]).map(part => ({type: 'text', text: part})),
    ];
    const message = {role: 'user', content: blocks.length > 1 ? blocks : text};
    // With `client_composed`, a leading `/clear` or an `@file` stays text.
    this.#channel.send({type: 'user', uuid, client_composed: true, parent_tool_use_id: null, message, ...fields});
    return uuid;
  }

  challenge(text: string, fields: Frame): string {
    const uuid = this.send(text, fields);
    this.#challenges.add(uuid);
    return uuid;
  }

  receive({type, subtype, command_uuid, state}: Frame): void {
    if (type === 'system' && subtype === 'init') this.#hasBegunTurn = true;
    if (state !== 'queued' && this.#unanswered.has(command_uuid)) this.#unanswered.set(command_uuid, 'taken');
  }

  /** Gives whether the result answers any. */
  answeredBy(result: Result): boolean {
    const named = [result.user_message_uuid, result.user_message_uuids].flat().filter(Boolean);
    // Older versions name only the first message of a turn, or none.
    const isIncomplete = !result.user_message_uuids && !result.origin && this.#hasBegunTurn;
    const answered = named.filter(uuid => this.#unanswered.has(uuid));
    if (isIncomplete && answered.length === named.length) answered.push(...this.#takenOrOldest(named.length === 0));
    for (const uuid of answered) this.#unanswered.delete(uuid);
    return answered.length > 0;
  }

  #takenOrOldest(needsOne: boolean): unknown[] {
    const all = [...this.#unanswered.keys()];
    const taken = all.filter(uuid => this.#unanswered.get(uuid) === 'taken');
    return taken.length === 0 && needsOne ? all.slice(0, 1) : taken;
  }
}
