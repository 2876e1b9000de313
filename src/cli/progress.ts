import type {CallEvent} from '../log/events.js';
import {formatDuration} from '../settlement/duration.js';
import {excerpt} from '../settlement/text.js';
import type {Clock} from '../time/clock.js';
import {inert, type Output} from './output.js';

const CLEAR_LINE = '\r\u001b[2K';
const REDRAW_MS = 250;

/** Notices on stderr and, on a terminal, one live line with the elapsed time and the current tool. */
export function showProgress(title: string, clock: Clock, out: Output): (event: CallEvent) => void {
  const {stderr} = process;
  const isLive = stderr.isTTY && process.env.TERM !== 'dumb';
  const began = clock.now();
  const tools = new Map<string, string>();
  let agent = title;
  let doing = 'starting';

  function draw(): void {
    const elapsed = formatDuration(Math.max(1, Math.round((clock.now() - began) / 1000)) * 1000);
    const line = inert(`${agent} · ${elapsed} · ${[...tools.values()].at(-1) ?? doing}`);
    // With wrapping off, wide characters cannot spill into a second row that would never be cleared.
    out.draw(`${CLEAR_LINE}\u001b[?7l${excerpt(line, (stderr.columns || 80) - 1)}\u001b[?7h`, {ifIdle: true});
    stopDrawing = clock.after(REDRAW_MS, draw, {unref: true});
  }
  let stopDrawing = isLive ? clock.after(REDRAW_MS, draw, {unref: true}) : undefined;

  return event => {
    if (event.type === 'started' || event.type === 'tool-end') doing = 'thinking';
    if (event.type === 'text') doing = 'writing';
    if (event.type === 'tool-start') tools.set(event.id, excerpt(event.title));
    if (event.type === 'tool-end') tools.delete(event.id);
    if (event.type === 'turn') {
      tools.clear();
      doing = 'ending its processes';
    }
    if (isLive && (event.type === 'notice' || event.type === 'outcome')) out.draw(CLEAR_LINE);
    if (event.type === 'notice' && event.code === 'fallback') agent = 'fallback';
    if (event.type === 'notice') out.error(`${event.code}: ${event.message}`);
    if (event.type === 'outcome') stopDrawing?.();
  };
}
