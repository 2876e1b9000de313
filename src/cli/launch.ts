import {createBridge} from '../bridge/bridge.js';
import type {Bridge, Call, CallRequest, Handoff, Outcome, ReviewRequest} from '../index.js';
import type {Fact} from '../outcome/facts.js';
import {createSystem, type System} from '../process/system.js';
import type {Given} from './arguments.js';
import type {Asked} from './call-flags.js';
import {printEvents, printHandoff, printOutcome, printPending} from './ending.js';
import {EXIT, exitCodeOf} from './exit-codes.js';
import type {Output} from './output.js';
import {type PromptSource, warnOfUnreadInput, withInput} from './prompt.js';
import type {View, Watched} from './terminal/view.js';

type Showing = {ended: Promise<number>; warn(message: string): void};

type Request = Parameters<Bridge['detach']>[0];

type Launch = Pick<Asked, 'options'> & {
  /** The request, but for the prompt that its `source` gives. */
  given: Request;
  source?: PromptSource;
  /** Which earlier call it goes on from, and in which way. */
  how?: {continues?: string; retryOf?: string; landingOf?: string};
  /** Where it will work, if that is known. */
  cwd?: string;
  /** What is printed in place of its answer. */
  answerOf?(outcome: Outcome): string;
};

/** Runs a call, or hands it to a worker. Gives the exit status. */
export async function launch(asked: Launch, flags: Given['flags'], out: Output): Promise<number> {
  const {given, options, source, how = {}, answerOf = ({text}): string => text} = asked;
  const {continues} = how;
  const system = createSystem();
  const {clock, platform} = system;
  const isOnTerminal = process.stderr.isTTY && !flags.events;
  let view: View | undefined;
  const onFact = isOnTerminal ? (fact: object): void => view?.add(fact as Fact) : undefined;
  const bridge = createBridge({...options, stateDir: flags['state-dir'], onFact});
  const request = {...given, ...(source && {prompt: source.argument ?? '-'})} as CallRequest;
  if (source && source.input !== 'unread') {
    // All else is checked first, so that a mistake is not found only after the wait for input.
    const {timeoutMs} = await bridge.preview(request, {continues});
    request.prompt = await withInput(source, {provider: options.providers[0], timeoutMs}, clock, out);
  }

  const watchInput = <T>(work: Promise<T>, warn: Showing['warn']): Promise<T> =>
    source?.input === 'unread' ? warnOfUnreadInput(work, platform, warn) : work;
  if (flags.detach)
    return handOver(
      watching => watchInput(bridge.detach(request, {...how, ...watching}), out.warning),
      platform,
      flags,
      out,
    );
  if (isOnTerminal) {
    const cwd = asked.cwd ?? (await bridge.preview(request, {continues})).cwd;
    const answer: Watched['answer'] = (requestId, allowed) => bridge.answer(call.id, requestId, allowed);
    view = await viewOf({cwd, answer, interrupt: () => call.cancel()}, system, flags, out);
  }
  const call = await start(bridge, request, how).catch(async error => {
    await view?.close();
    throw error;
  });
  const shown = call.outcome.then(outcome => (flags.json ? outcome : {...outcome, text: answerOf(outcome)}));
  const {ended, warn} = view ? showOnTerminal(call, shown, view, flags, out) : showInPipe(call, shown, flags, out);
  const stopListening = platform.onStopSignal(call.cancel);
  // From then on a signal ends the process, which may be stuck on a reader that does not read.
  void call.outcome.then(() => setImmediate(stopListening));
  const status = await watchInput(ended, warn);
  await bridge.close({isExiting: true});
  return status;
}

/** Prints what `detach` gives, and gives the exit status. */
export async function handOver(
  detach: (watching: {handoffMs?: number; signal: AbortSignal}) => Promise<Handoff>,
  platform: System['platform'],
  flags: Given['flags'],
  out: Output,
): Promise<number> {
  // To die of the signal would leave a call running whose id nobody has seen.
  const interrupted = new AbortController();
  const stopListening = platform.onStopSignal(() => interrupted.abort());
  const handoffMs = flags.handoff as number | undefined;
  const handoff = await detach({handoffMs, signal: interrupted.signal}).finally(stopListening);
  const status = printHandoff(handoff, flags, out);
  if (!interrupted.signal.aborted || status !== EXIT.ok) return status;
  if (handoff.state !== 'settled') out.error(`The call goes on. End it with "subagent-bridge cancel ${handoff.id}".`);
  return EXIT.cancelled;
}

async function start(
  bridge: Bridge,
  request: CallRequest,
  {continues, retryOf, landingOf}: NonNullable<Launch['how']>,
): Promise<Call> {
  if (continues !== undefined) return bridge.continue(continues, request);
  if (retryOf !== undefined) return bridge.retry(retryOf, request);
  if (landingOf !== undefined) return bridge.land(landingOf, request);
  return 'providers' in request ? bridge.review(request as ReviewRequest) : bridge.start(request);
}

function showInPipe(call: Call, shown: Promise<Outcome>, flags: Given['flags'], out: Output): Showing {
  if (flags.events) return {ended: printEvents(call, out), warn: out.warning};
  call.on('event', event => {
    if (event.type === 'notice') out.error(`${event.code}: ${event.message}`);
    return event.type === 'approval' && printPending(call.id, event, out);
  });
  return {ended: shown.then(outcome => printOutcome(outcome, flags, out)), warn: out.warning};
}

/** Whether the answer streams onto the terminal, and so need not be printed at the end. */
function showsText(flags: Given['flags']): boolean {
  return process.stdout.isTTY === true && !flags.json;
}

async function viewOf(
  call: Pick<Watched, 'cwd' | 'answer' | 'interrupt'>,
  system: System,
  flags: Given['flags'],
  out: Output,
): Promise<View> {
  const {View} = await import('./terminal/view.js');
  return new View({...call, createdAt: system.clock.date(), hasText: showsText(flags), mayDrop: true}, out, system);
}

function showOnTerminal(call: Call, shown: Promise<Outcome>, view: View, flags: Given['flags'], out: Output): Showing {
  let say = (message: string): void => view.say(`warning: ${message}`);
  // The view has only the facts of the call that this one repeats.
  call.on('event', event => event.type === 'notice' && event.code === 'repeated-id' && view.say(event.message));
  const ended = shown.then(async outcome => {
    say = out.warning;
    await view.close(showsText(flags) ? outcome : undefined);
    return showsText(flags) ? exitCodeOf(outcome) : printOutcome(outcome, flags, out);
  });
  return {ended, warn: message => say(message)};
}
