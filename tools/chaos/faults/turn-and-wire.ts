// Families A and B.
import {CONCLUDED, codex, DEAF, send, word} from '../dialects.js';
import {ANY, aside, asks, bytes, EXITED, error, fault, HANGS, LIVE_ON, MIB} from './parts.js';

export const TURN_AND_WIRE = [
  fault('A-exits-at-once', ANY, () => ({after: ['exit 0']})),
  fault(
    'A-thousands-of-deltas',
    ANY,
    ({dialect}) => ({
      lead: 'x'.repeat(3000),
      during: [`yes ${word(dialect.delta('x'))} | head -n 3000`],
      after: ['exit 0'],
    }),
    2,
  ),
  fault('A-exits-without-completing', ANY, () => ({finish: ['exit 0'], ends: EXITED})),
  fault(
    'A-idles-without-completing',
    [codex],
    () => ({
      finish: [
        send({method: 'thread/status/changed', params: {threadId: 'thread', status: {type: 'idle'}}}),
        `hear '"thread/read"'`,
        codex.reply({thread: {turns: [codex.turnOf('completed')]}}),
        CONCLUDED,
      ],
    }),
    3,
  ),
  fault('A-errs-without-completing', [codex], () => ({finish: [error(false, 'It gave up.')], ends: 'TURN_FAILED'}), 3),
  fault('A-retries-then-succeeds', [codex], () => ({during: [error(true, 'Reconnecting')]})),
  fault('A-completes-before-replying', [codex], () => ({accept: [], after: [codex.accept]})),
  fault('A-sub-agent-completes-first', [codex], () => ({
    during: [
      codex.notify('item/agentMessage/delta', {itemId: 'theirs', delta: 'Not ours.'}, 'other'),
      codex.notify('turn/completed', {turn: codex.turnOf('completed')}, 'other'),
    ],
  })),
  fault('A-commentary', [codex], ({answer}) => ({
    during: [aside('first')],
    finish: [
      codex.notify('item/completed', {item: codex.message(answer, 'answer', 'final_answer')}),
      aside('last'),
      codex.complete(),
      CONCLUDED,
    ],
  })),
  fault(
    'A-never-initializes',
    ANY,
    () => ({before: [DEAF], ends: 'TOOL_TIMEOUT/startup', request: {startupMs: 300}}),
    5,
  ),
  fault('A-ignores-interrupt', ANY, () => ({...HANGS, during: [DEAF]})),
  fault('A-asks-the-client', [codex], ({dice}) => ({
    during: asks(dice.pick(['item/commandExecution/requestApproval', 'item/tool/requestUserInput', 'new/method'])),
  })),
  fault('A-newer-protocol', [codex], () => ({
    during: [codex.notify('item/completed', {item: {type: 'hologram', id: 'new'}, mood: 1}), codex.notify('new/note')],
  })),
  fault('A-retries-for-ever', [codex], () => ({...HANGS, finish: [error(true, 'Connection refused')]}), 5),

  fault('B-noise', ANY, () => ({
    before: ['echo Welcome', String.raw`put() { printf '\n\033[32mok\033[0m\n{no\n%s\n' "$1"; }`],
  })),
  fault('B-split-character-and-crlf', ANY, ({dialect}) => {
    const [head, tail] = word(dialect.delta('€')).split('€');
    return {
      lead: '€',
      before: [String.raw`put() { printf '%s\r\n' "$1"; }`],
      during: [String.raw`printf '%s\342' ${head}'; sleep 0.01; printf '\202\254%s\r\n' '${tail}`],
    };
  }),
  fault(
    'B-huge-frame',
    [codex],
    () => {
      const [head, tail] = word(codex.delta('€')).split('€');
      return {
        lead: 'x'.repeat(30 * MIB),
        during: [`printf %s ${head}'; ${bytes(30 * MIB)}; put '${tail}`],
        calm: true,
      };
    },
    0.2,
  ),
  fault('B-endless-line', ANY, () => ({finish: [bytes(1024 * MIB)], ends: 'PROTOCOL_ERROR', calm: true}), 0.2),
  fault('B-stderr-flood', ANY, () => ({during: [`${bytes(100 * MIB)} >&2`], calm: true}), 0.2),
  fault(
    'B-leaves-during-the-prompt',
    [codex],
    ({dice}) => ({
      before: [`hear '"thread/start"'; usual`, dice.pick(['exit 9', `exec <&-; ${LIVE_ON}`])],
      promptLength: 500_000,
      ends: EXITED,
    }),
    3,
  ),
  fault('B-closes-stdout', ANY, () => ({finish: ['exec >&-', LIVE_ON], ends: EXITED}), 5),
  fault('B-bad-listener', ANY, ({dice}) => ({host: {listener: dice.pick(['throws', 'slow'] as const)}})),
];
