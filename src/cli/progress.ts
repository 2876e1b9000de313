import type {CallEvent} from '../call/events.js';
import {formatDuration} from '../settlement/duration.js';
import {excerpt} from '../settlement/text.js';
import {drawOnTerminal, inert, printError} from './output.js';

const CLEAR_LINE = '\r\u001b[2K';
const REDRAW_MS = 250;

/** Notices on stderr and, on a terminal, one live line with the elapsed time and the current tool. */
export function showProgress(title: string): (event: CallEvent) => void {
  const {stderr} = process;
  const isLive = stderr.isTTY && process.env.TERM !== 'dumb';
  const began = performance.now();
  const tools = new Map<string, string>();
  let doing = 'starting';

  function draw(): void {
    const elapsed = formatDuration(Math.max(1, Math.round((performance.now() - began) / 1000)) * 1000);
    const line = inert(`${title} · ${elapsed} · ${[...tools.values()].at(-1) ?? doing}`);
    // With wrapping off, wide characters cannot spill into a second row that would never be cleared.
    drawOnTerminal(`${CLEAR_LINE}\u001b[?7l${excerpt(line, (stderr.columns || 80) - 1)}\u001b[?7h`, {ifIdle: true});
  }
  const redraw = isLive ? setInterval(draw, REDRAW_MS).unref() : undefined;

  return event => {
    if (event.type === 'started' || event.type === 'tool-end') doing = 'thinking';
    if (event.type === 'text') doing = 'writing';
    if (event.type === 'tool-start') tools.set(event.id, excerpt(event.title));
    if (event.type === 'tool-end') tools.delete(event.id);
    if (event.type === 'turn') {
      tools.clear();
      doing = 'ending its processes';
    }
    if (isLive && (event.type === 'notice' || event.type === 'outcome')) drawOnTerminal(CLEAR_LINE);
    if (event.type === 'notice') printError(`${event.code}: ${event.message}`);
    if (event.type === 'outcome') clearInterval(redraw);
  };
}
