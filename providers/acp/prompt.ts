import type {ContentBlock} from '@agentclientprotocol/sdk';
import {asData, partsOf, type Setup} from '../../src/provider.js';
import {requestFor} from '../schema/index.js';

/** ACP has no field for instructions or a schema, so they travel with the prompt. */
export function promptText(prompt: string, {instructions, schema}: Setup): string {
  const text = [instructions, prompt, schema && requestFor(schema)].filter(Boolean).join('\n\n');
  // Agents take a leading slash for a command of their own, such as /logout. Gemini CLI also takes a dollar sign.
  return /^\s*[/$]/.test(text) ? `Message:\n${text}` : text;
}

export function goOnWithout(denied: string[]): string {
  const list = asData(denied.join('\n'), 'your own requests');
  return `Permission was denied for:\n${list}\nDo not ask for it again. Go on without it.`;
}

/**
 * Agents search each block by itself for mentions. So in data a block ends after each sign that would begin one: the
 * mention does not act, and the blocks still add up to the text.
 */
export function textBlocksOf(text: string, mentionSigns?: RegExp): ContentBlock[] {
  const blocks = [''];
  for (const part of partsOf(text)) {
    const matches = part.isData && mentionSigns ? part.text.matchAll(mentionSigns) : [];
    let start = 0;
    for (const {index, 0: sign} of matches) {
      blocks.push(blocks.pop() + part.text.slice(start, index + sign.length), '');
      start = index + sign.length;
    }
    blocks.push(blocks.pop() + part.text.slice(start));
  }
  return blocks.map(block => ({type: 'text', text: block}));
}
