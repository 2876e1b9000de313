import type {Bridge} from '../bridge/api.js';
import {createBridge} from '../bridge/bridge.js';
import type {Provider} from '../contract.js';
import type {Given} from './arguments.js';

export function openBridge(flags: Given['flags'], providers: Provider[] = []): Bridge {
  return createBridge({providers, stateDir: flags['state-dir'] as string | undefined});
}
