// What a host's function has returned, in the form in which MCP gives it to a model.
import {mediaTypeOf} from '../../request/pictures.js';
import {asObject} from '../../wire/shape.js';

type Block = {type: 'text'; text: string} | {type: 'image'; data: string; mimeType: string};
export type ToolResult = {content: Block[]; isError?: boolean};

/** Agents cut a longer text short, or show only its start. */
const MAX_TEXT_LENGTH = 40_000;
/** Anthropic's service takes 5 MB of base64. */
const MAX_PICTURE_BYTES = 3 * 1024 * 1024;
const MAX_ERROR_LENGTH = 8000;

/** Throws for a value that cannot be given to a model. */
export function resultOf(value: unknown): ToolResult {
  const {content, isError} = asObject(value);
  const isOfMcp = Array.isArray(content) && content.length > 0 && content.every(isBlock);
  const hasPicture = Array.isArray(value) && value.some(item => pictureIn(item));
  const parts = isOfMcp ? content.map(block => block.text ?? block) : hasPicture ? value : [value];
  const pictures = parts.flatMap(part => pictureIn(part) ?? []);
  const bytes = pictures.reduce((sum, {length}) => sum + length, 0);
  if (bytes > MAX_PICTURE_BYTES) throw new Error(`Its pictures have ${bytes} bytes, and the limit is 3 MiB.`);
  const blocks = parts.map(blockOf);
  const length = blocks.reduce((sum, block) => sum + ('text' in block ? block.text.length : 0), 0);
  if (length > MAX_TEXT_LENGTH) throw new Error(`It has ${length} characters, and the limit is ${MAX_TEXT_LENGTH}.`);
  return {content: blocks, ...(isOfMcp && isError === true && {isError})};
}

export function errorResult(message: string): ToolResult {
  return {content: [{type: 'text', text: message.slice(0, MAX_ERROR_LENGTH)}], isError: true};
}

function blockOf(part: unknown): Block {
  const picture = pictureIn(part);
  if (picture) return {type: 'image', data: picture.toString('base64'), mimeType: mediaTypeOf(picture, 'The result')};
  // Some services refuse an empty text.
  return {type: 'text', text: (typeof part === 'string' ? part : JSON.stringify(part)) || '(no output)'};
}

function pictureIn(part: unknown): Buffer | undefined {
  if (part instanceof Uint8Array) return Buffer.from(part.buffer, part.byteOffset, part.length);
  const {type, data} = asObject(part);
  return type === 'image' && typeof data === 'string' ? Buffer.from(data, 'base64') : undefined;
}

function isBlock(part: unknown): boolean {
  const {type, text, data} = asObject(part);
  return (type === 'text' && typeof text === 'string') || (type === 'image' && typeof data === 'string');
}
