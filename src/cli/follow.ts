import type {Fact} from '../outcome/facts.js';
import {createSystem} from '../process/system.js';
import {type CliCommand, JSON_FLAG} from './arguments.js';
import {EXIT, exitCodeOf} from './exit-codes.js';
import {recordOf} from './recorded-call.js';
import {batchIn, openState, STATE_DIR_FLAG} from './state.js';
import {View} from './terminal/view.js';

export const command: CliCommand = {
  usage: 'follow <call> [options]',
  about: `Shows what a call of any process has done, and then what it does. On a terminal it asks you its questions.
It ends as run does. Ctrl-C leaves the call alone, and exits 130.`,
  words: [1, 1],
  flags: [STATE_DIR_FLAG, JSON_FLAG],

  async run({words: [word = ''], flags}, out) {
    const calls = openState(flags);
    if (await batchIn([word], calls)) return (await import('./batch/recorded.js')).followBatch(word, calls, flags, out);
    const id = await calls.find(word);
    const {cwd, provider, prompt, startedAt} = (await recordOf(id, calls)).summary;
    const system = createSystem();
    const left = new AbortController();
    const leave = (): void => left.abort();
    const stopListening = system.platform.onStopSignal(leave);
    // Without a listener, a second signal ends a process whose reader is stuck.
    left.signal.addEventListener('abort', () => queueMicrotask(stopListening));
    process.stdout.once('error', leave);

    const answer = (requestId: string, allowed: boolean): Promise<boolean> => calls.answer(id, requestId, allowed);
    const watched = {id, cwd, createdAt: Date.parse(startedAt), hasText: !flags.json, mayDrop: false};
    const view = new View({...watched, answer, interrupt: leave}, out, system);
    const {screen} = view;
    screen.note(
      screen.style.paint('dim', screen.style.fit(`${provider} in ${cwd}`)),
      screen.style.paint('bold', screen.style.fit(`> ${prompt}`)),
    );
    const onFacts = (facts: object[]): Promise<unknown> => {
      for (const fact of facts) view.add(fact as Fact);
      return screen.flush();
    };
    const found = await calls.wait(id, {signal: left.signal, onFacts}).catch(async error => {
      await view.close();
      throw error;
    });
    const outcome = 'state' in found ? undefined : found;
    stopListening();
    if (!outcome) view.say('The call goes on. "subagent-bridge cancel" would end it.');
    await view.close(outcome);
    if (outcome && flags.json) out.json(outcome);
    return outcome ? exitCodeOf(outcome) : EXIT.cancelled;
  },
};
