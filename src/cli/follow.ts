import {RemoteCall} from '../remote/remote-call.js';
import {Latch} from '../time/clock.js';
import {type CliCommand, JSON_FLAG} from './arguments.js';
import {EXIT, exitCodeOf} from './exit-codes.js';
import {openCall, STATE_DIR_FLAG} from './state.js';
import {View} from './terminal/view.js';

export const command: CliCommand = {
  usage: 'follow <call> [options]',
  about: `Shows what a call of any process has done, and then what it does. On a terminal it asks you its questions.
It ends as run does. Ctrl-C leaves the call alone, and exits 130.`,
  words: [1, 1],
  flags: [STATE_DIR_FLAG, JSON_FLAG],

  async run({words: [word = ''], flags}, out) {
    const {id, calls} = await openCall(word, flags);
    const entry = await calls.entry(id);
    const {cwd, provider, prompt} = entry.heading;
    const call = new RemoteCall(entry, calls);
    const left = new Latch();
    // Without a listener, a second signal ends a process whose reader is stuck.
    const stopListening = calls.system.platform.onStopSignal(() => left.open());
    void left.opened.then(stopListening);
    process.stdout.once('error', () => left.open());

    const watched = {id, cwd, createdAt: entry.createdAt, hasText: !flags.json, mayDrop: false};
    const view = new View(
      {...watched, answer: call.answer.bind(call), interrupt: () => left.open()},
      out,
      calls.system,
    );
    const {screen} = view;
    screen.note(
      screen.style.paint('dim', screen.style.fit(`${provider} in ${cwd}`)),
      screen.style.paint('bold', screen.style.fit(`> ${prompt}`)),
    );
    const outcome = await call.followFacts(left, {onFact: view.add, ready: () => screen.flush()}).catch(async error => {
      await view.close();
      throw error;
    });
    stopListening();
    if (!outcome) view.say('The call goes on. "subagent-bridge cancel" would end it.');
    await view.close(outcome);
    if (outcome && flags.json) out.json(outcome);
    return outcome ? exitCodeOf(outcome) : EXIT.cancelled;
  },
};
