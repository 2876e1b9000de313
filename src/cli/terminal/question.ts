import {once} from 'node:events';
import type {ReadStream} from 'node:tty';
import {type Clock, type Latch, sleep} from '../../base/clock.js';
import {spelledOut} from '../../base/text.js';
import type {Question} from '../../outcome/facts.js';
import {shortId} from './short-id.js';
import {rowsOf, type Style} from './style.js';

const TYPED_AHEAD_MS = 100;
const CTRL_C = 3;

/** All of a question. A mark stands before each row of the agent's, so that none can pass for one of ours. */
export function questionLines({tool, detail, particulars}: Question, lead: string, style: Style): string[] {
  const quoted = (text: string, mark: string): string[] =>
    spelledOut(text)
      .split('\n')
      .flatMap(line =>
        rowsOf(line, style.width - 2).map((row, index) => `${style.paint('dim', index ? '↪' : mark)} ${row}`),
      );
  return [
    style.paint('yellow', style.fit(`${lead} ${spelledOut(tool)}:`)),
    ...quoted(detail, '│'),
    ...(particulars ? quoted(particulars, '┆') : []),
  ];
}

/** For a question that is not put on this terminal. */
export function pendingLines(id: string, question: Question, style: Style): string[] {
  const call = process.stderr.isTTY ? shortId(id) : id;
  const word = /^[\w.:/-]+$/.test(call) ? call : `'${call.replaceAll("'", "'\\''")}'`;
  const ways = ['approve', 'deny'].map(command => `  subagent-bridge ${command} ${word} ${question.requestId}`);
  return [...questionLines(question, 'The call asks to use', style), 'Answer with one of:', ...ways];
}

export type Prompting = {clock: Clock; closed: Latch; show(): void; interrupt(): void};

/** Whether the person says yes, or `undefined` once the question is `closed`. What was typed before it showed is no answer. */
export async function readAnswer(
  keyboard: ReadStream,
  {clock, closed, show, interrupt}: Prompting,
): Promise<boolean | undefined> {
  const discard = (keys: Buffer): void => void (keys.includes(CTRL_C) && interrupt());
  try {
    // In raw mode, half a line can be read too.
    keyboard
      .on('error', () => {})
      .setRawMode(true)
      .on('data', discard);
    await closed.unless(sleep(clock, TYPED_AHEAD_MS));
    keyboard.setRawMode(false).off('data', discard);
    if (closed.isOpen) return undefined;
    show();
    const typed = await closed.unless(Promise.race([once(keyboard, 'data'), once(keyboard, 'end')]));
    return typed && /^y(?:es)?$/i.test(String(typed[0] ?? '').trim());
  } catch {
    // The terminal has gone. Another may still answer.
    return undefined;
  } finally {
    keyboard.destroy();
  }
}
