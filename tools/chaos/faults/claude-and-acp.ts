// Family D.
import {acp, CONCLUDED, claude, send} from '../dialects.js';
import {ANY, asks, DAEMON, EXITED, failsWith, fault, LIVE_ON} from './parts.js';

export const CLAUDE_AND_ACP = [
  fault('D-outlives-its-result', [claude], () => ({during: [DAEMON], after: [LIVE_ON]})),
  fault('D-success-is-an-error', [claude], ({dice}) => {
    const [api_error_status, ends] = dice.pick([
      [401, 'AUTH_FAILED'],
      [429, 'RATE_LIMITED'],
    ] as const);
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
];
