import {setImmediate} from 'node:timers/promises';
import {StdioServerTransport, serveStdio} from '@modelcontextprotocol/server/stdio';
import type {Latch} from '../../base/clock.js';
import type {Bridge} from '../../index.js';
import type {Settings} from './settings.js';
import {createServer} from './tools.js';

/** Serves on stdio until the client goes away or `stop` opens, and resolves when every call of this process has settled. */
export async function serve(
  bridge: Bridge,
  settings: Settings,
  stop: Latch,
  warn: (message: string) => void,
): Promise<void> {
  // The SDK owns `onclose`. Every way to lose the client passes here: stdin ends, stdout breaks, a message is too long.
  class Transport extends StdioServerTransport {
    override close(): Promise<void> {
      stop.open();
      return super.close();
    }
  }
  const connection = serveStdio(() => createServer(bridge, settings, stop), {
    transport: new Transport(),
    onerror: error => warn(error.message),
  });

  await stop.opened;
  await bridge.close();
  // A client that is still there gets the outcomes of its cancelled calls.
  await setImmediate();
  await connection.close();
}
