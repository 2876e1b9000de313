import type {Bridge} from '../bridge/api.js';
import {createBridge} from '../bridge/bridge.js';
import type {Call} from '../call/handle.js';
import type {Provider} from '../contract.js';
import type {Task} from '../request/check.js';
import type {CallRequest} from '../request/request.js';
import type {Provenance} from '../request/spec.js';
import type {Given} from './arguments.js';
import {printEvents, printHandoff, printOutcome, printPending} from './ending.js';
import {EXIT, exitCodeOf} from './exit-codes.js';
import type {Output} from './output.js';
import {type PromptSource, warnOfUnreadInput, withInput} from './prompt.js';

export type Launch = {
  asked: Omit<CallRequest, 'prompt'>;
  provenance: Provenance;
  providers: Provider[];
  source: PromptSource;
};

type Showing = {call: Call; ended: Promise<number>; warn(message: string): void};

/** Runs the call of `run` or `continue`, or hands it to a worker. Gives the exit status. */
export async function launch(
  {asked, provenance, providers, source}: Launch,
  flags: Given['flags'],
  out: Output,
): Promise<number> {
  const bridge = createBridge({providers, stateDir: flags['state-dir'], internal: {isLeaving: true}});
  const {system, accept, begin, detach} = bridge.internal;
  const {clock, platform} = system;
  const request = {...asked, prompt: source.argument ?? '-'};
  // All else is checked first, so that a mistake is not found only after the wait for input.
  if (source.input !== 'unread') request.prompt = await withInput(source, accept(request, provenance), clock, out);

  const watchInput = <T>(work: Promise<T>, warn: Showing['warn']): Promise<T> =>
    source.input === 'unread' ? warnOfUnreadInput(work, platform, warn) : work;
  if (flags.detach) {
    // To die of the signal would leave a call running whose id nobody has seen.
    const interrupted = new AbortController();
    const stopListening = platform.onStopSignal(() => interrupted.abort());
    const handing = detach(request, provenance, flags.handoff as number | undefined, interrupted.signal);
    const handoff = await watchInput(handing, out.warning).finally(stopListening);
    const status = printHandoff(handoff, flags, out);
    if (!interrupted.signal.aborted || status !== EXIT.ok) return status;
    if (handoff.state !== 'settled') out.error(`The call goes on. End it with "subagent-bridge cancel ${handoff.id}".`);
    return EXIT.cancelled;
  }
  const task = accept(request, provenance);
  const {call, ended, warn} =
    process.stderr.isTTY && !flags.events
      ? await runOnTerminal(task, bridge, flags, out)
      : showInPipe(begin(task), flags, out);
  const stopListening = platform.onStopSignal(call.cancel);
  // From then on a signal ends the process, which may be stuck on a reader that does not read.
  void call.outcome.then(() => setImmediate(stopListening));
  const status = await watchInput(ended, warn);
  await bridge.close();
  return status;
}

function showInPipe(call: Call, flags: Given['flags'], out: Output): Showing {
  if (flags.events) return {call, ended: printEvents(call, out), warn: out.warning};
  call.on('event', event => {
    if (event.type === 'notice') out.error(`${event.code}: ${event.message}`);
    return event.type === 'approval' && printPending(call.id, event, out);
  });
  return {call, ended: call.outcome.then(outcome => printOutcome(outcome, flags, out)), warn: out.warning};
}

async function runOnTerminal(task: Task, bridge: Bridge, flags: Given['flags'], out: Output): Promise<Showing> {
  const {View} = await import('./terminal/view.js');
  const {system, begin} = bridge.internal;
  const {id, setup} = task.spec;
  const hasText = process.stdout.isTTY === true && !flags.json;
  const answer = (requestId: string, allowed: boolean): Promise<boolean> => bridge.answer(id, requestId, allowed);
  const watched = {id, cwd: setup.cwd, createdAt: system.clock.date(), hasText, mayDrop: true, answer};
  const view = new View({...watched, interrupt: () => call.cancel()}, out, system);
  const call = begin(task, {onFact: view.add});
  let say = (message: string): void => view.say(`warning: ${message}`);
  const ended = call.outcome.then(async outcome => {
    say = out.warning;
    await view.close(hasText ? outcome : undefined);
    return hasText ? exitCodeOf(outcome) : printOutcome(outcome, flags, out);
  });
  return {call, ended, warn: message => say(message)};
}
