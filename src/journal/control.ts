import {once} from 'node:events';
import {closeSync, openSync, rmSync} from 'node:fs';
import {connect, createServer, type Socket} from 'node:net';
import {join} from 'node:path';
import {type Clock, Latch, within} from '../process/clock.js';
import type {Frame} from '../settlement/facts.js';
import {FrameReader} from '../wire/frame-reader.js';
import {privateFolder} from './state-dir.js';

/** The shortest limit on a socket's path among the systems. */
const MAX_SOCKET_PATH_BYTES = 103;
/** These say nothing of the host. */
const OWN_OBSTACLES = new Set(['EACCES', 'EPERM', 'EMFILE', 'ENFILE', 'ENOMEM']);

/** What another process can ask of a call's host. */
export type Order = {order: 'probe' | 'cancel'} | {order: 'steer'; text: string};

/** Answers orders on the socket of this name, without keeping the host alive. Gives the way to stop. */
export async function takeOrders(stateDir: string, name: string, obey: (order: Frame) => Frame): Promise<() => void> {
  const address = addressOf(stateDir, name);
  const callers = new Set<Socket>();
  const server = createServer(socket => {
    callers.add(socket.unref().on('close', () => callers.delete(socket)));
    readFrames(socket, order => {
      // Its sender has reported the text as not taken, and may send it again.
      if (order.order === 'steer' && Number(order.expiresAt) < Date.now()) socket.destroy();
      else socket.write(`${JSON.stringify(obey(order))}\n`);
    });
  });
  const stop = (): void => {
    server.close();
    for (const socket of callers) socket.destroy();
    address.release();
  };
  try {
    await once(server.listen({path: address.path, exclusive: true}).unref(), 'listening');
  } catch (error) {
    stop();
    throw error;
  }
  server.on('error', () => {});
  return stop;
}

/** The host's answer, or `undefined` if none comes within `ms`. Rejects if this process is unable to ask. */
export async function sendOrder(
  stateDir: string,
  name: string,
  order: Order,
  clock: Clock,
  ms: number,
): Promise<Frame | undefined> {
  const address = addressOf(stateDir, name);
  const answer = new Latch<Frame | undefined>();
  const socket = connect(address.path).on('close', () => answer.open(undefined));
  let obstacle: Error | undefined;
  socket.on('error', (error: NodeJS.ErrnoException) => {
    if (OWN_OBSTACLES.has(error.code ?? '')) obstacle = error;
  });
  readFrames(socket, frame => answer.open(frame));
  socket.write(`${JSON.stringify({...order, expiresAt: Date.now() + ms})}\n`);
  try {
    const frame = await within(clock, ms, answer.opened);
    if (obstacle) throw obstacle;
    return frame;
  } finally {
    socket.destroy();
    address.release();
  }
}

/** For a host that could not do it itself. */
export function removeSocket(stateDir: string, name: string): void {
  try {
    rmSync(join(stateDir, 'hosts', name), {force: true});
  } catch {
    // A socket that nobody listens on does no harm.
  }
}

function readFrames(socket: Socket, onFrame: (frame: Frame) => void): void {
  new FrameReader(socket, {
    frame: frame => void onFrame(frame),
    noise() {},
    overflow: () => socket.destroy(),
    end() {},
  });
}

/** A path that is too long for a socket is reached through a descriptor of its folder, which needs procfs. */
function addressOf(stateDir: string, name: string): {path: string; release(): void} {
  const folder = privateFolder(stateDir, 'hosts');
  const path = join(folder, name);
  if (Buffer.byteLength(path) <= MAX_SOCKET_PATH_BYTES) return {path, release() {}};
  const descriptor = openSync(folder, 'r');
  return {path: `/proc/self/fd/${descriptor}/${name}`, release: () => closeSync(descriptor)};
}
