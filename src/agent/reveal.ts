import type {Frame} from '../settlement/facts.js';

/** The frame with the real values, secrets or pictures, in the place of what stands for them. */
export function revealed(frame: Frame, values: Record<string, string>): Frame {
  const reveal = (value: unknown): unknown => {
    if (typeof value === 'string') return Object.hasOwn(values, value) ? values[value] : value;
    if (Array.isArray(value)) return value.map(reveal);
    if (!(value instanceof Object)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, reveal(item)]));
  };
  return reveal(frame) as Frame;
}
