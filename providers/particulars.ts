import type {Frame} from '../src/provider.js';

export const OUTSIDE = 'It runs outside the sandbox, with your rights.';

/** The `particulars` of a request for approval: these sentences, and then each field that has a value, in full. */
export function particularsOf(fields: Frame, ...sentences: (string | false)[]): {particulars?: string} {
  const lines = Object.entries(fields).flatMap(([name, value]) => {
    if (value === undefined || value === null || value === false) return [];
    const text = typeof value === 'string' ? value : JSON.stringify(value);
    // Indented, so that no line of a value passes for a field.
    return text.includes('\n') ? `${name}:${`\n${text}`.replaceAll('\n', '\n  ')}` : `${name}: ${text}`;
  });
  const particulars = [...sentences.filter(Boolean), ...lines].join('\n');
  return particulars === '' ? {} : {particulars};
}
