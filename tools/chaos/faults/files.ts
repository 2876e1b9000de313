// Family K: calls that edit a repository, in place or in a worktree.
import type {CallRequest} from '../../../src/index.js';
import type {Dice} from '../../dice.js';
import {acp, claude, codex, HELPERS, SERVE, send} from '../dialects.js';
import {DELETED} from '../repository.js';
import type {Changes, Dialect} from '../types.js';
import {ANY, fault, HANGS, QUIET} from './parts.js';

/** The agent notes each edit after it has made it. */
const edit = (path: string, notes = 'edits'): string => `echo edited >>"$WORK/${path}" && echo ${path} >>${notes}`;
const EDITS = [edit('tracked.txt'), edit('new.txt'), `rm "$WORK/${DELETED}" && echo ${DELETED} >>edits`];

/** It reports its pid only once it is ready for the signal. */
const EDITS_AT_SIGTERM = `WORK=$WORK sh -c 'last() { ${edit('late.txt')}; exit; }; trap last TERM; echo $$ >>strays; sleep 60 & wait' ${QUIET} &`;

function editing(dice: Dice, changes: Changes = {}, request: Partial<CallRequest> = {}): Changes {
  const worktree = dice.chance(0.4);
  return {repository: {}, during: EDITS, request: {teardownMs: 5000, worktree, ...request}, ...changes};
}

const firstScript = ({usual, prompted, accept}: Dialect, ...work: string[]): string =>
  [HELPERS, usual, prompted, accept, ...work, SERVE].join('\n');

const QUESTIONS = new Map<Dialect, object>([
  [codex, {method: 'item/commandExecution/requestApproval', params: {threadId: 'thread', command: 'make'}}],
  [
    acp,
    {
      method: 'session/request_permission',
      params: {
        sessionId: 'session',
        toolCall: {toolCallId: 'make', kind: 'execute', rawInput: {command: 'make'}},
        options: [
          {optionId: 'accept', kind: 'allow_once'},
          {optionId: 'decline', kind: 'reject_once'},
        ],
      },
    },
  ],
]);

export const FILES = [
  fault('K-edits', ANY, ({dice}) => editing(dice), 8),
  fault(
    'K-edits-after-the-deadline',
    ANY,
    ({dice}) => editing(dice, {...HANGS, during: [...EDITS, EDITS_AT_SIGTERM]}),
    4,
  ),
  fault(
    'K-edits-and-its-host-dies',
    ANY,
    ({dice}) => editing(dice, {blow: {kind: 'kill-host', once: 'edits', afterMs: dice.between(0, 200)}}),
    2,
  ),
  fault(
    'K-asks-before-it-edits',
    [codex, acp],
    ({dice, dialect}) => {
      const approver = dice.pick(['allows', 'denies', 'never-answers'] as const);
      const ifAllowed = approver === 'allows' ? edit('new.txt') : 'echo "it was allowed by nobody" >complaint';
      const asking = [send({id: 0, ...QUESTIONS.get(dialect)}), `hear '"id":0'`];
      const during = [edit('tracked.txt'), ...asking, `case $line in *'"accept"'*) ${ifAllowed} ;; esac`];
      const approvalMs = approver === 'never-answers' ? 200 : undefined;
      return editing(dice, {during, host: {approver}}, {permissions: 'workspace-write', approvalMs});
    },
    4,
  ),
  fault(
    'K-falls-back',
    [codex, claude],
    ({dice, dialect}) => {
      const first = firstScript(acp, edit('first.txt'), 'exit 1');
      return editing(dice, {repository: {first}}, {provider: acp.name, fallback: [dialect.name]});
    },
    3,
  ),
  fault(
    'K-continues',
    ANY,
    ({dice, dialect}) => {
      const first = firstScript(dialect, edit('first.txt', 'earlier-edits'), dialect.complete('Begun.'));
      // The scripts all name their session alike, so it needs a journal of its own.
      return editing(dice, {repository: {first}, host: {continues: true, bridge: {kind: 'own'}}});
    },
    2,
  ),
];
