// Family C.
import {quote} from '../dialects.js';
import {ANY, DAEMON, EXITED, fault, HOPPER, LIVE_ON, QUIET, STAY, STUBBORN} from './parts.js';

export const PROCESSES = [
  fault('C-never-exits', ANY, () => ({before: [`trap '' TERM; at_eof() { ${LIVE_ON}; }`]})),
  fault('C-grandchild-holds-stdout', ANY, () => ({during: [`setsid sh -c ${STAY} &`], after: ['exit 0']})),
  fault('C-daemon', ANY, ({dice}) => ({during: [dice.pick([DAEMON, STUBBORN])]}), 20),
  fault('C-forks-and-exits', ANY, () => ({during: [HOPPER]})),
  fault('C-crashes-with-children', ANY, () => ({
    during: [DAEMON, STUBBORN, HOPPER],
    finish: ['kill -9 $$'],
    ends: EXITED,
  })),
  fault('C-zombie', ANY, () => ({during: [`sh -c ${quote(`true & exec sh -c ${STAY}`)} ${QUIET} &`]})),
  fault('C-odd-name', ANY, () => ({
    during: [
      `setsid sh -c ${quote(String.raw`echo $$ >>strays; printf 'a) Z (b\n[c]' >/proc/$$/comm; sleep 60; :`)} ${QUIET} &`,
    ],
  })),
  fault(
    'C-cannot-start',
    ANY,
    ({dice}) => ({
      request: {provider: dice.pick(['missing', 'not-executable'])},
      ends: 'SPAWN_FAILED',
      calm: true,
    }),
    3,
  ),
  fault('C-already-aborted', ANY, () => ({host: {isAborted: true}, ends: 'CANCELLED', calm: true}), 3),
];
