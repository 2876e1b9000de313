// All that is random about a call follows from the seed and its number, so that it can be run again alone.

import {type Dice, diceFor} from '../dice.js';
import {CONCLUDED, PRELUDE, SAID, SERVE, send} from './dialects.js';
import {FAULTS} from './faults/index.js';
import type {Blow, Plan} from './types.js';

/** Far beyond what a healthy call needs, also on a loaded machine. */
const PATIENT_MS = 30_000;

/** What strikes a call from outside, on top of its agent's fault. */
function drawBlow(dice: Dice): Blow | undefined {
  const afterMs = dice.between(0, dice.pick([10, 60, 250]));
  const forMs = dice.between(20, dice.pick([200, 200, 1800]));
  const signal = dice.pick(['SIGKILL', 'SIGKILL', 'SIGTERM'] as const);
  return dice.weighted<{weight: number; blow?: Blow}>([
    {weight: 55},
    {weight: 12, blow: {kind: 'kill-agent', once: 'agents', afterMs, signal}},
    {weight: 6, blow: {kind: 'pause-agent', once: 'agents', afterMs, forMs}},
    {weight: 6, blow: {kind: 'freeze-agent', once: 'agents', afterMs}},
    {weight: 12, blow: {kind: 'cancel', afterMs}},
    {weight: 6, blow: {kind: 'deadline', afterMs}},
    {weight: 1.5, blow: {kind: 'pause-host', afterMs, forMs}},
    {weight: 0.5, blow: {kind: 'kill-journal', afterMs}},
    {weight: 1.5, blow: {kind: 'kill-host', once: dice.pick([undefined, 'agents']), afterMs}},
  ]).blow;
}

export function planOf(seed: string, number: number, only = ''): Plan {
  const dice = diceFor(`${seed}/${number}`);
  const fault = dice.weighted(FAULTS.filter(({name}) => name.startsWith(only)));
  const dialect = dice.pick(fault.dialects);
  const pieces = Array.from({length: dice.between(1, 6)}, (_, n) => `<${number}.${n} é${dice.between(0, 1e6)}>`);
  const made = fault.make({dialect, dice, answer: pieces.join('')});
  const {before = [], accept = [dialect.accept], during = [], after = [], lead = '', ends = 'completed'} = made;
  if (made.close) pieces.push(made.close);
  const answer = lead + pieces.join('');
  const {finish = [dialect.complete(answer), CONCLUDED]} = made;
  const pause = () => dice.pick([':', ':', `sleep 0.0${dice.between(1, 5)}`]);
  const stream = pieces.flatMap(piece => [send(dialect.delta(piece)), SAID, pause()]);
  const lines = [PRELUDE, dialect.usual, ...before, dialect.prompted, ...accept, ...during, ...stream, ...finish];

  const drawn = made.blow ?? (made.calm ? undefined : drawBlow(dice));
  // A killed host is judged by the one call in its journal.
  const blow = made.host?.continues && drawn?.kind === 'kill-host' ? undefined : drawn;
  const isShort = (made.hangs && !made.blow) || blow?.kind === 'freeze-agent';
  const timeoutMs = blow?.kind === 'deadline' ? blow.afterMs + 1 : isShort ? dice.between(300, 900) : PATIENT_MS;
  return {
    number,
    fault: fault.name,
    script: [...lines, ...after, SERVE, ''].join('\n'),
    repository: made.repository,
    request: {provider: dialect.name, timeoutMs, teardownMs: dice.between(1000, 2000), ...made.request},
    host: {
      promptLength: made.promptLength ?? 8,
      ...made.host,
      ...(blow?.kind === 'cancel' && {cancelMs: blow.afterMs}),
    },
    blow,
    hasDecoy: dice.between(0, 9) === 0,
    expected: {ends, mayStall: made.mayStall, mayTimeOut: timeoutMs < PATIENT_MS, lead, pieces},
  };
}
