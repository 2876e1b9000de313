import {setImmediate} from 'node:timers/promises';
import {StdioServerTransport, serveStdio} from '@modelcontextprotocol/server/stdio';
import {createBridge} from '../../bridge/bridge.js';
import type {Latch} from '../../process/clock.js';
import {Calls} from './calls.js';
import {allowsFolder} from './ceiling.js';
import {checkToolNames, createServer, type Settings} from './tools.js';

type Surroundings = {
  stateDir: string;
  /** The real folder of a recorded call. */
  folderOf(id: string): Promise<string | undefined>;
  stop: Latch;
  warn(message: string): void;
};

/** Serves on stdio until the client goes away or `stop` opens, and resolves when every call has settled. */
export async function serve(settings: Settings, {stateDir, folderOf, stop, warn}: Surroundings): Promise<void> {
  checkToolNames(settings.offers);
  const bridge = createBridge({providers: settings.offers.map(offer => offer.provider), stateDir});
  const calls = new Calls(bridge, async id => {
    const folder = await folderOf(id);
    return folder !== undefined && allowsFolder(settings.ceiling, folder);
  });

  // The SDK owns `onclose`. Every way to lose the client passes here: stdin ends, stdout breaks, a message is too long.
  class Transport extends StdioServerTransport {
    override close(): Promise<void> {
      stop.open();
      return super.close();
    }
  }
  const connection = serveStdio(() => createServer(calls, settings), {
    transport: new Transport(),
    onerror: error => warn(error.message),
  });

  await stop.opened;
  await bridge.close();
  // A client that is still there gets the outcomes of its cancelled calls.
  await setImmediate();
  await connection.close();
}
