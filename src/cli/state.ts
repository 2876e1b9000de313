import type {Bridge} from '../bridge/api.js';
import {createBridge} from '../bridge/bridge.js';
import type {Provider} from '../contract.js';
import {text} from '../request/value-types.js';
import type {Flag, Given} from './arguments.js';

export const STATE_DIR_FLAG: Flag = {
  flag: 'state-dir',
  kind: text('DIR'),
  help: 'where calls are recorded (default: $XDG_STATE_HOME/subagent-bridge)',
};

export function openBridge(flags: Given['flags'], providers: Provider[] = []): Bridge {
  return createBridge({providers, stateDir: flags['state-dir'] as string | undefined});
}
