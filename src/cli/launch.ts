import {createBridge} from '../bridge/bridge.js';
import type {Call, CallRequest} from '../index.js';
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

/** Runs the call of `run` or `continue`, or hands it to a worker. Gives the exit status. */
export async function launch(
  {given, options, source, continues}: Asked & {source: PromptSource; continues?: string},
  flags: Given['flags'],
  out: Output,
): Promise<number> {
  const system = createSystem();
  const {clock, platform} = system;
  const isOnTerminal = process.stderr.isTTY && !flags.events;
  let view: View | undefined;
  const onFact = isOnTerminal ? (fact: object): void => view?.add(fact as Fact) : undefined;
  const bridge = createBridge({...options, stateDir: flags['state-dir'], onFact});
  const request: CallRequest = {...given, prompt: source.argument ?? '-'};
  if (source.input !== 'unread') {
    // All else is checked first, so that a mistake is not found only after the wait for input.
    const {timeoutMs} = await bridge.preview(request, {continues});
    request.prompt = await withInput(source, {provider: options.providers[0], timeoutMs}, clock, out);
  }

  const watchInput = <T>(work: Promise<T>, warn: Showing['warn']): Promise<T> =>
    source.input === 'unread' ? warnOfUnreadInput(work, platform, warn) : work;
  if (flags.detach) {
    // To die of the signal would leave a call running whose id nobody has seen.
    const interrupted = new AbortController();
    const stopListening = platform.onStopSignal(() => interrupted.abort());
    const handoffMs = flags.handoff as number | undefined;
    const handing = bridge.detach(request, {continues, handoffMs, signal: interrupted.signal});
    const handoff = await watchInput(handing, out.warning).finally(stopListening);
    const status = printHandoff(handoff, flags, out);
    if (!interrupted.signal.aborted || status !== EXIT.ok) return status;
    if (handoff.state !== 'settled') out.error(`The call goes on. End it with "subagent-bridge cancel ${handoff.id}".`);
    return EXIT.cancelled;
  }
  if (isOnTerminal) {
    const {cwd} = await bridge.preview(request, {continues});
    const answer: Watched['answer'] = (requestId, allowed) => bridge.answer(call.id, requestId, allowed);
    view = await viewOf({cwd, answer, interrupt: () => call.cancel()}, system, flags, out);
  }
  const starting =
    continues === undefined ? Promise.resolve(bridge.start(request)) : bridge.continue(continues, request);
  const call = await starting.catch(async error => {
    await view?.close();
    throw error;
  });
  const {ended, warn} = view ? showOnTerminal(call, view, flags, out) : showInPipe(call, flags, out);
  const stopListening = platform.onStopSignal(call.cancel);
  // From then on a signal ends the process, which may be stuck on a reader that does not read.
  void call.outcome.then(() => setImmediate(stopListening));
  const status = await watchInput(ended, warn);
  await bridge.close({isExiting: true});
  return status;
}

function showInPipe(call: Call, flags: Given['flags'], out: Output): Showing {
  if (flags.events) return {ended: printEvents(call, out), warn: out.warning};
  call.on('event', event => {
    if (event.type === 'notice') out.error(`${event.code}: ${event.message}`);
    return event.type === 'approval' && printPending(call.id, event, out);
  });
  return {ended: call.outcome.then(outcome => printOutcome(outcome, flags, out)), warn: out.warning};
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

function showOnTerminal(call: Call, view: View, flags: Given['flags'], out: Output): Showing {
  let say = (message: string): void => view.say(`warning: ${message}`);
  const ended = call.outcome.then(async outcome => {
    say = out.warning;
    await view.close(showsText(flags) ? outcome : undefined);
    return showsText(flags) ? exitCodeOf(outcome) : printOutcome(outcome, flags, out);
  });
  return {ended, warn: message => say(message)};
}
