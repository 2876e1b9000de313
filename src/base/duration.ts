const UNIT_MS = {d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1} as const;
const PART = /(\d+(?:\.\d+)?)(ms|d|h|m|s)/gy;

/** Reads `500ms`, `90s` or `1h30m`. Only zero may go without a unit. */
export function parseDuration(text: string): number | undefined {
  if (text === '0') return 0;
  let read = 0;
  let total = 0;
  for (const [part, amount, unit] of text.matchAll(PART)) {
    read += part.length;
    total += Number(amount) * UNIT_MS[unit as keyof typeof UNIT_MS];
  }
  return read > 0 && read === text.length && Number.isFinite(total) ? total : undefined;
}

export function formatDuration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)}ms`;
  if (ms < 60_000) return `${Math.round(ms / 100) / 10}s`;
  const seconds = Math.round(ms / 1000);
  const parts = {h: Math.floor(seconds / 3600), m: Math.floor(seconds / 60) % 60, s: seconds % 60};
  return Object.entries(parts)
    .map(([unit, amount]) => (amount === 0 ? '' : `${amount}${unit}`))
    .join('');
}
