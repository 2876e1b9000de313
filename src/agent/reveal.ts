import type {Frame} from '../outcome/facts.js';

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

/** Deeper than any picture stands, and far from the end of the stack. */
const MAX_DEPTH = 8;

/** For the record of a frame in which the agent repeats the pictures of the call or of its tools, which it may have scaled. */
export function withoutPictures(frame: Frame): Frame {
  const strip = (value: unknown, depth: number): unknown => {
    if (!(value instanceof Object) || depth > MAX_DEPTH) return value;
    if (Array.isArray(value)) return value.map(item => strip(item, depth + 1));
    if ('type' in value && 'data' in value && (value.type === 'base64' || value.type === 'image'))
      return {...value, data: '<picture>'};
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, strip(item, depth + 1)]));
  };
  return strip(frame, 0) as Frame;
}
