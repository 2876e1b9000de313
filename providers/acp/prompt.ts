import type {Setup} from '../../src/provider.js';
import {requestFor} from '../schema/index.js';

/** ACP has no field for instructions or a schema, so they travel with the prompt. */
export function promptText(prompt: string, {instructions, schema}: Setup): string {
  const text = [instructions, prompt, schema && requestFor(schema)].filter(Boolean).join('\n\n');
  // Agents take a leading slash for a command of their own, such as /logout. Gemini CLI also takes a dollar sign.
  return /^\s*[/$]/.test(text) ? `Message:\n${text}` : text;
}

export function goOnWithout(denied: string[]): string {
  return `Permission was denied for: ${denied.join('; ')}\nDo not ask for it again. Go on without it.`;
}
