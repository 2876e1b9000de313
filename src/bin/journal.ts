// The program that works in the state directory for one bridge, so that no disk, and no fault of SQLite, reaches the host.

import {systemClock} from '../base/clock.js';
import {privateFiles} from '../process/files.js';
import type {System} from '../process/system.js';
import {serveHost} from '../registry/serve-host.js';
import type {Obey} from '../registry/socket.js';
import {StateDir} from '../registry/state-dir.js';

const obey: Obey = order => (host.ask('obey', order) as ReturnType<Obey>).catch(() => undefined);
const system = async (): Promise<System> => (await import('../process/system.js')).createSystem();
const stateDir = new StateDir(process.argv[2] ?? '', privateFiles(), systemClock, system, obey);
const {host, done} = serveHost(stateDir, process.stdin, process.stdout, systemClock);

// Recovery waits for the socket to close, so a killed host's last writes are tried first.
void host.ended.then(async () => {
  const closing = stateDir.closeFiles();
  await done;
  await stateDir.stopListening();
  await closing;
  stateDir.close();
  process.exit();
});
