// Plays a script as an agent, and keeps its own account of what it did.

import {Latch, sleep} from '../../src/base/clock.js';
import type {Frame} from '../../src/provider.js';
import type {Script} from './plan.js';
import type {Program, Surroundings} from './program.js';
import type {Speaker} from './protocols.js';

export type Account = {
  /** What it wrote while the host could still read it. */
  said: string;
  /** Its first verdict of its own, or its going without one. */
  conclusion?: {how: 'completed' | 'failed' | 'gone'; at: number};
  /** The permission level at which it was given the prompt. */
  level?: string;
  /** The answer to its request for approval. */
  wasAllowed?: boolean;
};

type Part = {script: Script; speaker: Speaker; deadline: number; write(): void};

export function playAgent(
  program: Program,
  {script, speaker, deadline, write}: Part,
  {time, dice}: Surroundings,
): Account {
  const account: Account = {said: ''};
  const [prompted, answered] = [new Latch(), new Latch()];
  let level = 'full';
  let isOver = false;

  function send(frame: Frame): boolean {
    if (!program.canWrite) return false;
    const line = Buffer.from(`${script.isUntidy ? 'noise\n' : ''}${JSON.stringify(frame)}\n`);
    const cut = script.isUntidy ? dice.between(1, line.length - 1) : 0;
    if (cut > 0) program.write(line.subarray(0, cut));
    return program.write(line.subarray(cut));
  }

  function hear(frame: Frame): void {
    const heard = speaker.hear(frame);
    level = heard.level ?? level;
    for (const reply of heard.reply ?? []) send(reply);
    if (heard.is === 'prompt') prompted.open();
    if (heard.is === 'yes' || heard.is === 'no') {
      account.wasAllowed = heard.is === 'yes';
      answered.open();
    }
    if (heard.is === 'interrupt' && script.obeysInterrupt && !isOver) isOver = send(speaker.verdict('interrupted', ''));
  }

  function conclude(how: 'completed' | 'failed'): void {
    if (send(speaker.verdict(how, account.said))) account.conclusion = {how, at: time.now()};
    if (script.contradicts) send(speaker.verdict(how === 'failed' ? 'completed' : 'failed', account.said));
    if (script.leaves === 'with-its-verdict') program.exit(0);
  }

  function go(how: () => void): void {
    how();
    if (!program.process.alive) account.conclusion = {how: 'gone', at: time.now()};
  }

  async function turn(): Promise<void> {
    await prompted.opened;
    account.level = level;
    if (program.process.alive) write();
    if (program.process.alive) program.fork(script.children);
    for (const piece of script.pieces) {
      if (script.gapMs > 0) await sleep(time, script.gapMs);
      if (!isOver && send(speaker.text(piece))) account.said += piece;
    }
    if (script.asks && !isOver && send(speaker.ask())) await answered.opened;
    const {ending} = script;
    // The host's timer then fires before the host has read this.
    if (ending === 'completes-last-moment') await sleep(time, deadline - 0.5 - time.now());
    if (isOver || ending === 'goes-silent' || !program.process.alive) return;
    isOver = true;
    if (ending === 'exits-0') go(() => program.exit(0));
    else if (ending === 'crashes') go(() => program.exit(null, 'SIGSEGV'));
    else if (ending === 'closes-output') program.closeOutput();
    else conclude(ending === 'fails' ? 'failed' : 'completed');
  }

  if (script.start === 'exits') time.after(script.replyMs, () => go(() => program.exit(1)));
  if (script.start === 'works')
    program.on('input', (line: string) => time.after(script.replyMs, () => hear(JSON.parse(line))));
  program.once('end-of-input', () => {
    const lingerMs = script.leaves === 'slowly' ? dice.between(50, 2500) : script.replyMs + 1;
    if (script.leaves !== 'never') time.after(lingerMs, () => program.exit(0));
  });
  void turn();
  return account;
}
