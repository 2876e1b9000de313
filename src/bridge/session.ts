import {BridgeError, invalid} from '../base/errors.js';
import {type Call, handleOn} from '../call/handle.js';
import {Keeper} from '../call/session/keeper.js';
import {LivingSession} from '../call/session/living-session.js';
import type {Outcome} from '../outcome/outcome.js';
import {reportOf, type SessionReport} from '../outcome/session-report.js';
import {requireFeature} from '../request/check.js';
import {merged} from '../request/option-keys.js';
import type {CallRequest, SessionRequest, TurnRequest} from '../request/request.js';
import {check, duration} from '../request/value-types.js';
import {isObject} from '../wire/shape.js';
import type {AgentSession} from './api.js';
import type {Host} from './host.js';

const USUAL_IDLE_MS = 10 * 60_000;
/** They say which conversation it is, so no turn can change them. */
const OF_SESSION = ['provider', 'resume', 'fork', 'base', 'idleMs'];

/** Throws a `BridgeError` for options that are wrong in themselves. Nothing is started before the first turn. */
export function sessionOf(host: Host, request: SessionRequest, after?: Outcome): AgentSession {
  if (!isObject(request) || 'prompt' in request)
    throw invalid('`session` takes an object with `provider`, and no `prompt`: each turn has its own.');
  const {idleMs = USUAL_IDLE_MS, id, images, reprepare, ...given} = request;
  const options = after?.changes?.worktree ? {...given, worktree: true} : given;
  check('idleMs', duration, idleMs);
  const {providers, spec} = host.accept({...options, id, images, reprepare, prompt: '-'});
  for (const provider of providers) requireFeature(provider, 'resume');
  if (after && (options.resume !== undefined || !providers.some(({name}) => name === after.provider)))
    throw invalid(
      `The conversation goes on in its own session, with ${after.provider}. Name that agent, and no \`resume\`.`,
    );
  const session = new LivingSession(new Keeper(host.shared, idleMs), after);
  let ofFirstTurn: Partial<CallRequest> = {id, images, reprepare};
  let unended: Outcome | undefined;
  let closing: Promise<SessionReport> | undefined;

  function start(turn: TurnRequest): Call {
    if (closing)
      throw new BridgeError('CLOSED', 'This session is closed. Open another, with its last outcome as `after`.');
    if (!isObject(turn)) throw invalid('A turn is an object with `prompt`.');
    const fixed = OF_SESSION.find(key => Reflect.get(turn, key) !== undefined);
    if (fixed)
      throw invalid(`\`${fixed}\` belongs to the whole session. Give it to \`session\`, and leave it out here.`);
    const signals = [options.signal, turn.signal].filter(each => each instanceof AbortSignal);
    const signal = signals.length > 1 ? {signal: AbortSignal.any(signals)} : {};
    // The program may change its current folder meanwhile.
    const task = host.accept(
      merged(goingOn({...options, cwd: spec.setup.cwd}, session.latest), ofFirstTurn, turn, signal),
    );
    ofFirstTurn = {};
    if (turn.trust) session.trusted = undefined;
    const call = session.add(place => host.host(task, {turn: place}));
    void call.settled.opened.then(outcome => {
      if (outcome.kind === 'teardown-failure') unended = outcome;
    });
    return handleOn(call);
  }

  async function end(): Promise<SessionReport> {
    options.signal?.removeEventListener('abort', letGo);
    const turns = [...session.turns];
    for (const call of turns.toReversed()) call.cancel('The session was closed.');
    await Promise.all([session.keeper.letGo(), ...turns.map(({settled}) => settled.opened)]);
    return reportOf(session.keeper.takeUntold(), unended);
  }

  const letGo = (): void => void session.keeper.letGo();
  options.signal?.addEventListener('abort', letGo, {once: true});
  const close = (): Promise<SessionReport> => {
    closing ??= end();
    return closing;
  };
  return {
    start,
    run: async (turn: TurnRequest) => start(turn).outcome,
    close,
    [Symbol.asyncDispose]: async () => void (await close()),
  } as AgentSession;
}

/** Once a fallback has taken over, the conversation is that agent's. And once it has a session of its own, it is forked no more. */
function goingOn(options: Omit<CallRequest, 'prompt'>, latest: LivingSession['latest']): Partial<CallRequest> {
  if (!latest) return options;
  const {provider, fallback = []} = options;
  const ofStart = latest.isSaved && {resume: undefined, fork: undefined};
  if (latest.provider === provider) return {...options, ...ofStart};
  const later = fallback.slice(fallback.indexOf(latest.provider) + 1);
  return {...options, provider: latest.provider, fallback: later, model: undefined, resume: undefined, fork: undefined};
}
