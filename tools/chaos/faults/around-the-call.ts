// Families E to H: the journal, hosts, silence and background work.
import {claude, codex, send} from '../dialects.js';
import {ANY, DAEMON, fault, HANGS, LIVE_ON, QUIET, STALLS, STAY, STUBBORN, shell} from './parts.js';

export const AROUND_THE_CALL = [
  fault(
    'E-host-dies-after-the-verdict',
    ANY,
    ({dice}) => ({
      before: [`trap '' TERM; at_eof() { ${LIVE_ON}; }`],
      blow: {kind: 'kill-host', once: 'concluded', afterMs: dice.between(0, 150)},
    }),
    2,
  ),
  fault(
    'E-two-recoveries',
    ANY,
    ({dice}) => ({
      ...HANGS,
      during: [STUBBORN],
      blow: {kind: 'kill-host', once: 'said', afterMs: dice.between(0, 500), hasRival: true},
    }),
    1.5,
  ),
  fault(
    'E-journal-locked',
    ANY,
    ({dice}) => ({blow: {kind: 'lock-journal', afterMs: 0, forMs: dice.between(50, 2500)}}),
    0.7,
  ),

  fault('F-tool-ignores-its-signal', ANY, () => ({host: {tool: 'never'}}), 5),
  fault('F-tool-rejects-late', ANY, () => ({host: {tool: 'rejects'}}), 5),

  fault(
    'G-pings-on-a-stalled-stream',
    [claude],
    () => ({
      ...STALLS,
      finish: [`for _ in $(seq 300); do ${send({type: 'stream_event', event: {type: 'ping'}})}; sleep 0.1; done &`],
    }),
    4,
  ),
  fault(
    'G-silent-command',
    [codex],
    () => ({
      request: {watchdog: {stallAfterMs: 600, stallGraceMs: 600}},
      during: [shell('item/started', 'inProgress'), 'setsid sleep 2', shell('item/completed', 'completed')],
      // A loaded machine can silence the agent itself for longer than these clocks allow.
      mayStall: true,
    }),
    2,
  ),
  fault(
    'G-old-daemon-and-a-stall',
    [codex],
    () => ({
      ...STALLS,
      during: [shell('item/started', 'inProgress'), DAEMON, shell('item/completed', 'completed')],
    }),
    4,
  ),

  fault(
    'H-worker-killed',
    ANY,
    ({dice}) => ({
      during: [DAEMON],
      host: {isDetached: true},
      blow: {kind: 'kill-worker', once: 'agents', afterMs: dice.between(0, 100)},
    }),
    1.5,
  ),
  fault(
    'H-prepare-leaves-a-writer',
    ANY,
    () => ({
      request: {prepare: `setsid sleep 60 ${QUIET} & echo $! >>strays`},
      before: ['read -r writer <strays; [ -e "/proc/$writer/cwd" ] && echo "the writer outlived prepare" >complaint'],
    }),
    5,
  ),
  fault(
    'H-host-dies-mid-prepare',
    ANY,
    ({dice}) => ({
      request: {prepare: `exec sh -c ${STAY}`},
      blow: {kind: 'kill-host', once: 'strays', afterMs: dice.between(0, 100)},
      ends: 'HOST_LOST',
    }),
    1,
  ),
  fault(
    'H-cancel-during-backoff',
    ANY,
    () => ({
      request: {retries: 2},
      finish: ['exit 1'],
      host: {cancelsInBackoff: true},
      ends: 'CANCELLED',
      calm: true,
    }),
    5,
  ),
];
