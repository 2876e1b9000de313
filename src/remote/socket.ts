// How one process gives orders to a call in another: a line of JSON each way.
import {once} from 'node:events';
import {createServer, type Socket} from 'node:net';
import type {System} from '../process/system.js';
import {messageOf} from '../settlement/errors.js';
import type {Frame} from '../settlement/facts.js';
import {Latch, within} from '../time/clock.js';
import {FrameReader} from '../wire/frame-reader.js';
import {asString} from '../wire/shape.js';
import type {CallControl} from './control.js';

/** These say nothing of the host. */
const OWN_OBSTACLES = new Set(['EACCES', 'EPERM', 'EMFILE', 'ENFILE', 'ENOMEM']);

export type Address = {stateDir: string; name: string};
export type Order = {order: 'probe' | 'cancel'} | {order: 'steer'; text: string};

/** Passes orders on to `call`, without keeping the host alive. Gives the way to stop. */
export async function takeOrders({stateDir, name}: Address, call: CallControl, system: System): Promise<() => void> {
  const callers = new Set<Socket>();
  const server = createServer(socket => {
    callers.add(socket.unref().on('close', () => callers.delete(socket)));
    readFrames(socket, async order => {
      // Its sender has reported the text as not taken, and may send it again.
      if (order.order === 'steer' && Number(order.expiresAt) < system.clock.date()) socket.destroy();
      else socket.write(`${JSON.stringify(await obey(order, call))}\n`);
    });
  });
  const stop = (): void => {
    server.close();
    for (const socket of callers) socket.destroy();
  };
  try {
    system.platform.listen(server, stateDir, name);
    await once(server.unref(), 'listening');
  } catch (error) {
    stop();
    throw error;
  }
  server.on('error', () => {});
  return stop;
}

/** The host's answer, or `undefined` if none comes within `ms`. Rejects if this process is unable to ask. */
export async function sendOrder(
  {stateDir, name}: Address,
  order: Order,
  ms: number,
  {clock, platform}: System,
): Promise<Frame | undefined> {
  const answer = new Latch<Frame | undefined>();
  const socket = platform.connect(stateDir, name).on('close', () => answer.open(undefined));
  let obstacle: Error | undefined;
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

/** Any answer says that the call is unsettled. */
async function obey({order, text}: Frame, call: CallControl): Promise<Frame> {
  try {
    if (order === 'cancel') await call.cancel();
    return {ok: order !== 'steer' || (await call.steer(asString(text)))};
  } catch (error) {
    return {ok: false, refusal: messageOf(error)};
  }
}

function readFrames(socket: Socket, onFrame: (frame: Frame) => unknown): void {
  new FrameReader(socket, {
    frame: frame => void onFrame(frame),
    noise() {},
    overflow: () => socket.destroy(),
    end() {},
  });
}
