// How one process gives orders to a call in another: a line of JSON each way.
import {once} from 'node:events';
import {createServer, type Server, type Socket} from 'node:net';
import {type Clock, Latch, within} from '../base/clock.js';
import type {Frame} from '../outcome/facts.js';
import {FrameReader} from '../wire/frame-reader.js';

/** How long recovery waits for a host to answer, or for a dead one's socket to close. */
export const PROBE_MS = 2000;
/** These say nothing of the host. */
const OWN_OBSTACLES = new Set(['EACCES', 'EPERM', 'EMFILE', 'ENFILE', 'ENOMEM']);

/** `serial` says which of the host's calls is meant. */
export type Order = (
  | {order: 'probe' | 'cancel'}
  | {order: 'steer'; text: string}
  | {order: 'answer'; requestId: string; allowed: boolean; ranges: string[]}
) & {serial?: number};

/** Gives no answer where the sender is to hear none. */
export type Obey = (order: Frame) => Promise<Frame | undefined>;

/** Passes orders on to `obey`. Gives the way to stop. */
export async function takeOrders(listen: (server: Server) => void, obey: Obey): Promise<() => void> {
  const callers = new Set<Socket>();
  const server = createServer(socket => {
    callers.add(socket.on('close', () => callers.delete(socket)));
    readFrames(socket, async order => {
      const answer = await obey(order);
      if (answer) socket.write(`${JSON.stringify(answer)}\n`);
      else socket.destroy();
    });
  });
  const stop = (): void => {
    server.close();
    for (const socket of callers) socket.destroy();
  };
  try {
    listen(server);
    await once(server, 'listening');
  } catch (error) {
    stop();
    throw error;
  }
  server.on('error', () => {});
  return stop;
}

/** The host's answer, or `undefined` if none comes within `ms`. Rejects if this process is unable to ask. */
export async function sendOrder(socket: Socket, order: Order, ms: number, clock: Clock): Promise<Frame | undefined> {
  const answer = new Latch<Frame | undefined>();
  let obstacle: Error | undefined;
  socket.on('close', () => answer.open(undefined));
  socket.on('error', (error: NodeJS.ErrnoException) => {
    if (OWN_OBSTACLES.has(error.code ?? '')) obstacle = error;
  });
  readFrames(socket, frame => answer.open(frame));
  socket.write(`${JSON.stringify({...order, expiresAt: clock.date() + ms})}\n`);
  const frame = await within(clock, ms, answer.opened);
  socket.destroy();
  if (obstacle) throw obstacle;
  return frame;
}

function readFrames(socket: Socket, onFrame: (frame: Frame) => unknown): void {
  new FrameReader(socket, {
    frame: frame => void onFrame(frame),
    noise() {},
    overflow: () => socket.destroy(),
    end() {},
  });
}
