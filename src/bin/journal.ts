// The program that works in the state directory for one bridge, so that no disk, and no fault of SQLite, reaches the host.
import {privateFiles} from '../process/files.js';
import {run} from '../process/run.js';
import {LastWrites} from '../remote/last-writes.js';
import type {Obey} from '../remote/socket.js';
import {StateDir} from '../remote/state-dir.js';
import {systemClock} from '../time/clock.js';
import {Peer} from '../wire/peer.js';

const obey: Obey = order => (host.ask('obey', order) as ReturnType<Obey>).catch(() => undefined);
const stateDir = new StateDir(process.argv[2] ?? '', {files: privateFiles(), run}, systemClock, obey);
const lastWrites = new LastWrites(stateDir, systemClock);
const host = new Peer(process.stdin, process.stdout, lastWrites.methods);

// Recovery waits for the socket to close, so a killed host's last writes are tried first.
void host.ended.then(async () => {
  const closing = stateDir.closeFiles();
  await lastWrites.store();
  await stateDir.stopListening();
  stateDir.close();
  await closing;
  process.exit();
});
