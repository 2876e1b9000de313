import type {Writable} from 'node:stream';

/** Sends all that is written in this turn of the event loop at once. Each write would wake the reader, at this process's cost. */
export function gatherWrites(stream: Writable): void {
  if (stream.writableCorked) return;
  stream.cork();
  setImmediate(() => stream.uncork());
}
