import {asObjects} from '../wire/shape.js';

/** What the agent asked the model, in the same terms for every API. */
export type ModelRequest = {
  /** Codex speaks `responses`, Claude Code `messages`, Gemini CLI `gemini`, and most other agents `chat`. */
  api: 'responses' | 'messages' | 'chat' | 'gemini';
  /** Oldest first. Agents add user messages of their own, such as the folder's instructions. */
  userMessages: string[];
  /** Oldest first, over the whole conversation. */
  toolOutputs: string[];
  /** The tools on offer. One from an MCP server is named `mcp__<server>__<tool>`. */
  tools: string[];
  /** The request as it was sent. */
  body: Record<string, unknown>;
};

/** What the model does about one request. */
export type ModelReply =
  /** Answers with this text. */
  | {say: string}
  /** Answers in two parts, in the way in which that vendor's models split an answer. */
  | {split: [first: string, second: string]}
  /** Calls the agent's shell tool. */
  | {run: string}
  /** Calls any tool. A string is the input of a free-form tool. */
  | {tool: string; input: Record<string, unknown> | string}
  /** Streams this text and never finishes. With no text, it sends nothing at all. */
  | {hold: string}
  /** Sends exactly these events of the API's own stream. */
  | {events: StreamEvent[]}
  /** Fails with this HTTP status. `error` takes the place of the body's error object. */
  | {status: number; error?: Record<string, unknown>; headers?: Record<string, string>};

export type StreamedReply = Exclude<ModelReply, {status: number} | {events: unknown}>;
export type Entry = {from: 'user' | 'tool'; text: string};
export type StreamEvent = {type: string; [field: string]: unknown};

/** One vendor's wire format. */
export type ModelApi = {
  name: ModelRequest['api'];
  /** Ends the stream of a finished reply. */
  trailer?: string;
  /** Its clients expect no `event:` line before the data. */
  hasUnnamedEvents?: boolean;
  conversation(body: ModelRequest['body']): Entry[];
  tools(body: ModelRequest['body']): string[];
  events(reply: StreamedReply, body: ModelRequest['body']): Iterable<StreamEvent>;
};

/** The usage that every finished reply reports. */
export const inputTokens = 11;
export const outputTokens = 7;

/** Every API gives content either as a string or as a list of parts. */
export function textOf(content: unknown): string {
  if (typeof content === 'string') return content;
  return asObjects(content)
    .flatMap(({text}) => (typeof text === 'string' ? [text] : []))
    .join('\n');
}
