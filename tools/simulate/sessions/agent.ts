// An agent that serves turn after turn. Its answer names its turn, and the turns that its session has completed before.
import {sleep} from '../../../src/base/clock.js';
import type {Frame} from '../../../src/provider.js';
import {drawChildren} from '../plan.js';
import type {Program, Surroundings} from '../program.js';
import type {Speaker} from '../protocols.js';

const ACTS = ['completes', 'completes', 'completes', 'completes', 'fails', 'crashes', 'hangs'] as const;

/** What outlasts a process of the agent. `troubled` are the turns that it spoilt itself. */
export type Saved = {turns: string[]; troubled: Set<string>};

export function serveTurns(program: Program, speaker: Speaker, saved: Saved, {time, dice}: Surroundings): void {
  let remembered: string[] = [];
  let newest = '';
  let running: string | undefined;
  const send = (frame: Frame): boolean => program.canWrite && program.write(Buffer.from(`${JSON.stringify(frame)}\n`));

  async function turn(name: string): Promise<void> {
    [running, newest] = [name, name];
    const act = dice.pick(ACTS);
    if (act !== 'completes') saved.troubled.add(name);
    program.fork(drawChildren(dice).filter(({nature}) => nature !== 'unkillable'));
    await sleep(time, dice.between(0, 300));
    if (running !== name || act === 'hangs' || !program.process.alive) return;
    running = undefined;
    if (act === 'crashes') return program.exit(null, 'SIGSEGV');
    if (act === 'fails') return void send(speaker.verdict('failed', ''));
    remembered.push(name);
    saved.turns = remembered;
    send(speaker.text(remembered.join()));
    send(speaker.verdict('completed', remembered.join()));
    if (dice.chance(0.1))
      time.after(dice.between(100, 1000), () => newest === name && send(speaker.text('afterthought')));
  }

  function hear(line: string): void {
    if (!program.process.alive) return;
    const {reply = [], is} = speaker.hear(JSON.parse(line));
    for (const frame of reply) send(frame);
    if (is === 'resume') remembered = [...saved.turns];
    if (is === 'prompt') void turn(/turn-\d+/.exec(line)?.[0] ?? '');
    if (is !== 'interrupt' || !running) return;
    running = undefined;
    send(speaker.verdict('interrupted', ''));
  }

  const replyMs = dice.between(0, 20);
  program.on('input', (line: string) => time.after(replyMs, () => hear(line)));
  program.once('end-of-input', () => dice.chance(0.8) && time.after(replyMs + 1, () => program.exit(0)));
}
