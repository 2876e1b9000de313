import type {Call, Handoff, Outcome, Question, UnsettledCall} from '../index.js';
import type {Given} from './arguments.js';
import {EXIT, exitCodeOf, exitCodeOfError} from './exit-codes.js';
import type {Output} from './output.js';
import {remarksOn} from './summary.js';

/** Prints a call's events until it ends. Gives the exit status. */
export async function printEvents(call: Call, out: Output): Promise<number> {
  for await (const event of call) {
    out.json(event);
    await out.drained();
  }
  return exitCodeOf(await call.outcome);
}

export async function printOutcome(outcome: Outcome, flags: Given['flags'], out: Output): Promise<number> {
  const print = (): void => (flags.json ? out.json(outcome) : out.answer(outcome.text));
  if (!process.stderr.isTTY) {
    print();
    if (!flags.json) for (const line of remarksOn(outcome)) out.error(line);
    return exitCodeOf(outcome);
  }
  const [{endingLines}, {Style}] = await Promise.all([import('./terminal/figures.js'), import('./terminal/style.js')]);
  if (process.stdout.isTTY) print();
  out.draw(`${endingLines(outcome, new Style(process.stderr)).join('\n')}\n`);
  // A pipe's reader may print the answer to this terminal, where the ending would join its last line.
  if (!process.stdout.isTTY) await out.drained().then(print);
  return exitCodeOf(outcome);
}

export async function printUnsettled(call: UnsettledCall, flags: Given['flags'], out: Output): Promise<number> {
  if (flags.json) {
    out.json(call);
  } else {
    out.error(`The call ${call.id} is still ${call.state}.`);
    for (const question of call.pending ?? []) await printPending(call.id, question, out);
  }
  return EXIT.notNow;
}

export async function printPending(id: string, question: Question, out: Output): Promise<void> {
  const [{pendingLines}, {Style}] = await Promise.all([
    import('./terminal/question.js'),
    import('./terminal/style.js'),
  ]);
  out.draw(`${pendingLines(id, question, new Style(process.stderr)).join('\n')}\n`);
}

export function printHandoff(handoff: Handoff, flags: Given['flags'], out: Output): number {
  const {id, state, code, reason, log} = handoff;
  if (flags.json) {
    out.json(handoff);
  } else {
    if (state !== 'failed') out.text(`${id}\n`);
    out.error([code ?? state, reason].filter(Boolean).join(': ') + (log ? `\nThe worker's log: ${log}` : ''));
    if (state !== 'failed') out.error(`To watch it: subagent-bridge follow ${id}`);
  }
  return state === 'failed' ? exitCodeOfError(code) : EXIT.ok;
}
