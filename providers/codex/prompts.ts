// Codex acts on mentions anywhere in a turn's text: `$name` runs a skill, and a link can also switch on a plugin or an app.
// It has no setting against that, and a thread's own settings are fixed before its prompt is known.
import {resolve} from 'node:path';
import {type Frame, type JsonRpc, type MessagePart, partsOf} from '../../src/provider.js';

/** `history`: messages to add to the thread first. Codex looks for no mentions there. */
type Input = {items: Frame[]; history: Frame[]};

const NAME = /(?<=\$)[\w:-]+/g;
/** Up to the `]` of `[$name](path)` or `[@name](path)`. A web address names nothing of Codex's. */
const LINK = /\[[$@][^\s[\]]+\](?=\s*\((?!https?:))/g;
const LINK_NAME = /\[\$[^\s[\]]+\](?=\s*\()/g;
const NO_SKILL = resolve('/nonexistent/SKILL.md');

/** Makes a turn's or a steer's input from a message, so that only what the caller typed can act. */
export class Prompts {
  readonly #rpc: JsonRpc;
  readonly #threadId: string;
  /** Whether a hook of the user's checks each prompt. */
  readonly #isReadByHook: Promise<boolean>;

  constructor(rpc: JsonRpc, threadId: string, isReadByHook: Promise<boolean>) {
    this.#rpc = rpc;
    this.#threadId = threadId;
    this.#isReadByHook = isReadByHook;
  }

  async prepare(message: string): Promise<Frame[]> {
    const {items, history} = inputOf(message, await this.#isReadByHook);
    if (history.length > 0) await this.#rpc.request('thread/inject_items', {threadId: this.#threadId, items: history});
    return items;
  }
}

function inputOf(message: string, isReadByHook: boolean): Input {
  const parts = partsOf(message);
  // Hooks are not shown the history. They get the texts of a message joined, while a link must lie within one.
  const moved = isReadByHook ? [] : parts.filter(hasLink);
  const texts = [''];
  for (const part of parts) {
    const [first = '', ...rest] = moved.includes(part) ? [pointerTo(part)] : piecesOf(part);
    texts.push(`${texts.pop()}${first}`);
    for (const piece of rest) texts.push(piece);
  }
  return {
    items: [...texts.map(text => ({type: 'text', text})), ...blockersFor(parts.filter(part => !moved.includes(part)))],
    history: moved.map(({text}) => ({type: 'message', role: 'user', content: [{type: 'input_text', text}]})),
  };
}

function hasLink({text, isData}: MessagePart): boolean {
  return isData && text.search(LINK) !== -1;
}

function pointerTo({text}: MessagePart): string {
  return `(Here belongs the text that you were just given, in ${text.slice(1, text.indexOf(' '))}.)`;
}

function piecesOf({text, isData}: MessagePart): string[] {
  const ends = isData ? [...text.matchAll(LINK)].map(link => link.index + link[0].length) : [];
  return [0, ...ends].map((start, index) => text.slice(start, ends[index]));
}

/** Codex does not look up `$name` once an item has given that name a path, even one where no skill is. */
function blockersFor(parts: MessagePart[]): Frame[] {
  const typed = new Set(parts.flatMap(({text, isData}) => (isData ? [] : namesIn(text.replace(LINK_NAME, '')))));
  const inData = new Set(parts.flatMap(({text, isData}) => (isData ? namesIn(text) : [])));
  return [...inData].filter(name => !typed.has(name)).map(name => ({type: 'skill', name, path: NO_SKILL}));
}

function namesIn(text: string): string[] {
  return text.match(NAME) ?? [];
}
