// Family J: the host and its neighbours. A large answer beside small calls is `B-huge-frame`.
import {acp, claude, codex, send} from '../dialects.js';
import type {Changes, Dialect} from '../types.js';
import {ANY, fault, HANGS, STUBBORN} from './parts.js';

const SENTENCE = '"This is a plain sentence of some length that ends in a mark!';

/** The answer is a JSON string. */
const quoted = (dialect: Dialect, pattern: string): Changes => ({
  lead: SENTENCE,
  close: '"',
  during: [send(dialect.delta(SENTENCE))],
  request: {schema: {type: 'string', pattern}},
});

export const NEIGHBOURS = [
  fault('J-queue', ANY, ({dice}) => ({host: {bridge: {kind: 'queue', ahead: dice.between(2, 200)}}, calm: true}), 2),
  fault(
    'J-standby',
    [claude],
    // A standby serves only a call with the `teardownMs` that it was started for.
    ({dice}) => ({
      host: {bridge: {kind: 'standby', afterMs: dice.between(0, 400)}},
      request: {teardownMs: 5000},
      calm: true,
    }),
    3,
  ),
  fault(
    'J-ps-table',
    ANY,
    // Each look is four runs of ps, on a machine that starts processes all the time.
    () => ({host: {bridge: {kind: 'ps'}}, during: [STUBBORN], request: {teardownMs: 15_000}, calm: true}),
    1,
  ),
  fault('J-schema', [codex, acp], ({dialect}) => quoted(dialect, '^This'), 8),
  fault(
    'J-endless-pattern',
    [codex, acp],
    ({dialect}) => ({...quoted(dialect, '^([A-Za-z0-9]+ ?)*$'), ends: 'OUTPUT_INVALID'}),
    1.5,
  ),
  fault(
    'J-guardian-killed',
    ANY,
    ({dice}) => ({
      ...HANGS,
      during: [STUBBORN],
      blow: {kind: 'kill-host', once: 'said', afterMs: dice.between(50, 200), isUnguarded: true},
    }),
    1,
  ),
];
