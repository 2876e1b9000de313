import type {Frame} from '../outcome/facts.js';

// Frames come from outside. These readers give an empty value for a field of the wrong type,
// so that an agent's new or odd frame is passed over instead of crashing its provider.

export function isObject(value: unknown): value is Frame {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function asObject(value: unknown): Frame {
  return isObject(value) ? value : {};
}

export function asObjects(value: unknown): Frame[] {
  return Array.isArray(value) ? value.filter(isObject) : [];
}

export function asString(value: unknown): string {
  return typeof value === 'string' ? value : '';
}

export function asNumber(value: unknown): number {
  return typeof value === 'number' && Number.isFinite(value) ? value : 0;
}
