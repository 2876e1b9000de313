import {text} from '../bridge/kinds.js';
import {stateDirOf} from '../bridge/xdg.js';
import {Archive} from '../journal/archive.js';
import {Journal} from '../journal/journal.js';
import {Remote} from '../journal/remote.js';
import {createSystem} from '../process/system.js';
import type {Flag, Given} from './arguments.js';

export const STATE_DIR_FLAG: Flag = {
  flag: 'state-dir',
  kind: text('DIR'),
  help: 'where calls are recorded (default: $XDG_STATE_HOME/subagent-bridge)',
};

export function stateDirFrom(flags: Given['flags']): string {
  return stateDirOf(flags['state-dir'] as string | undefined);
}

export function openArchive(flags: Given['flags'], system = createSystem()): Archive {
  return new Archive(new Journal(stateDirFrom(flags), system.clock), system);
}

export function openRemote(flags: Given['flags']): Remote {
  const system = createSystem();
  return new Remote(openArchive(flags, system), system);
}
