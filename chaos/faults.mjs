// What an agent can do wrong. Each fault changes parts of a healthy call:
//   before, accept, during, finish, after   lines of the script, around the streamed answer
//   ends      `completed`, an error code, or `CODE/reason`
//   request   options of the call;  host   what the host does beside it
//   hangs     only a short deadline will end it;  calm   it is never disturbed
import {acp, CONCLUDED, claude, codex, DEAF, quote, SAID, send, word} from './dialects.mjs';

const MIB = 1024 * 1024;
const ANY = [codex, claude, acp];
const HANGS = {finish: [], ends: 'TOOL_TIMEOUT', hangs: true};
const STALLS = {finish: [], ends: 'TOOL_TIMEOUT/stall', request: {watchdog: {stallAfterMs: 300, stallGraceMs: 300}}};
const EXITED = 'AGENT_EXITED';

// Whatever an agent leaves behind reports its pid, and ends by itself within a minute.
const STAY = quote('echo $$ >>strays; exec sleep 60');
const QUIET = '</dev/null >/dev/null 2>&1';
const DAEMON = `(env -i setsid /bin/sh -c ${STAY} ${QUIET} &)`;
const STUBBORN = `(trap '' TERM; setsid sh -c ${STAY} ${QUIET} &)`;
const HOP = 'hop() { [ "$1" -lt 3000 ] && [ -e hops ] && printf . >>hops && sleep 0.02 && { hop $(($1 + 1)) & }; }';
const HOPPER = `: >hops; (setsid sh -c ${quote(`${HOP}; hop 0`)} ${QUIET} &)`;
const LIVE_ON = 'exec sleep 60';

const bytes = count => `head -c ${count} /dev/zero | tr '\\0' x`;
const error = (willRetry, message) => codex.notify('error', {willRetry, error: {message}});
const shell = (method, status) =>
  codex.notify(method, {item: {type: 'commandExecution', id: 'sh', command: 'x', status}});
const aside = id => codex.notify('item/completed', {item: codex.message('An aside.', id, 'commentary')});
const asks = method => [send({id: 0, method, params: {threadId: 'thread', sessionId: 'session'}}), `hear '"id":0'`];
const failsWith = (line, ends) => ({finish: [line, CONCLUDED], ends});

const fault = (name, dialects, make, weight = 10) => ({name, dialects, make, weight});

/** A name begins with the letter of its family, as in docs/chaos.md. `make` gets the dialect, the answer and the dice. */
export const FAULTS = [
  fault('healthy', ANY, () => ({}), 40),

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
      // Storing this much blocks the event loop for seconds, which would make the neighbours late.
      const apart = {host: {isAlone: true}, request: {teardownMs: 5000}};
      return {
        ...apart,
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
  fault('B-bad-listener', ANY, ({dice}) => ({host: {listener: dice.pick(['throws', 'slow'])}})),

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

  fault('D-outlives-its-result', [claude], () => ({during: [DAEMON], after: [LIVE_ON]})),
  fault('D-success-is-an-error', [claude], ({dice}) => {
    const [api_error_status, ends] = dice.pick([
      [401, 'AUTH_FAILED'],
      [429, 'RATE_LIMITED'],
    ]);
    return failsWith(claude.result({is_error: true, api_error_status, result: 'API Error'}), ends);
  }),
  fault('D-background-result-first', [claude], () => ({
    during: [send({type: 'result', subtype: 'success', result: 'Not ours.', origin: {kind: 'task-notification'}})],
  })),
  fault(
    'D-bad-key-retried',
    [claude],
    () => ({
      finish: [1, 2, 3].map(attempt => send({type: 'system', subtype: 'api_retry', attempt, error_status: 401})),
      ends: 'AUTH_FAILED',
    }),
    5,
  ),
  fault('D-no-structured-output', [claude], () => ({request: {schema: {type: 'object'}}, ends: 'OUTPUT_INVALID'}), 3),
  fault(
    'D-denied-tool',
    [claude],
    ({answer}) => ({
      finish: [claude.result({result: answer, permission_denials: [{tool_name: 'Bash', tool_use_id: 'a'}]}), CONCLUDED],
    }),
    5,
  ),
  fault(
    'D-aborted-success',
    [claude],
    () => failsWith(claude.result({result: '', terminal_reason: 'aborted_tools'}), 'TURN_FAILED'),
    5,
  ),
  fault('D-exits-before-any-frame', ANY, () => ({before: ['echo unknown option >&2; exit 1'], ends: EXITED}), 5),
  fault('D-stops-short', [acp], ({dice}) => {
    const reason = dice.pick(['max_tokens', 'refusal']);
    return failsWith(acp.stop(reason), `TURN_FAILED/${reason}`);
  }),
  fault('D-calls-what-was-not-offered', [acp], ({dice}) => ({
    during: asks(dice.pick(['fs/read_text_file', 'terminal/create'])),
  })),
  fault('D-replays-history', [acp], () => ({request: {resume: 'session'}}), 5),
  fault(
    'D-needs-a-login',
    [acp],
    () => ({
      before: [`hear '"session/new"'`, send({id: '@id', error: {code: -32000, message: 'Authentication required'}})],
      ends: 'AUTH_FAILED',
    }),
    5,
  ),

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

/** The lines that stream the answer, a piece at a time. */
export const streaming = (dialect, pieces, pause) =>
  pieces.flatMap(piece => [send(dialect.delta(piece)), SAID, pause()]);
