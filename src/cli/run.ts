import {text as readAll} from 'node:stream/consumers';
import {createBridge} from '../bridge/bridge.js';
import {BUILT_IN} from '../bridge/built-in.js';
import {OPTIONS, text} from '../bridge/options.js';
import {type CallRequest, planOf} from '../bridge/request.js';
import {invalid} from '../settlement/errors.js';
import {type CliCommand, EVENTS_FLAG, type Flag, JSON_FLAG} from './arguments.js';
import {follow} from './ending.js';

const REQUEST_FLAGS = OPTIONS.flatMap(({flag, ...option}) => (flag ? {flag, ...option} : []));
const ANY_TEXT = {...text('ARG'), accepts: () => true};
const AGENT_FLAGS: Flag[] = [
  {flag: 'bin', kind: text('PROGRAM'), help: "the agent's program (default: found on PATH)"},
  {flag: 'arg', kind: ANY_TEXT, repeats: true, help: 'an argument for that program; repeatable'},
];

export const command: CliCommand = {
  usage: 'run <provider> [prompt | -] [options]',
  about: `Hands the prompt to an agent and prints its answer. With no prompt, or "-", it reads standard input.
Times carry a unit: 500ms, 90s, 1h30m.
Exit status: 0 ok, 1 failed, 2 refused, 3 teardown failure, 124 timed out, 130 cancelled.`,
  words: [1, 2],
  flags: [...REQUEST_FLAGS, ...AGENT_FLAGS, JSON_FLAG, EVENTS_FLAG],

  async run({words: [provider = '', prompt], flags}) {
    const agent = {bin: flags.bin as string | undefined, args: flags.arg as string[] | undefined};
    const providers = Object.values(BUILT_IN).map(create => create(agent));
    const options = Object.fromEntries(REQUEST_FLAGS.map(({key, flag}) => [key, flags[flag]]));
    const request: CallRequest = {...options, provider, prompt: prompt ?? '-'};
    if (request.prompt === '-') {
      // All else is checked first, so that a mistake is not found only after the wait for input.
      planOf(request, providers);
      request.prompt = await readPrompt(prompt === '-');
    }

    const bridge = createBridge({providers});
    const call = bridge.start(request);
    const signals = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
    for (const signal of signals) process.on(signal, call.cancel);
    // From then on a signal ends the process, which may be stuck on a reader that does not read.
    void call.outcome.then(() => setImmediate(() => signals.map(signal => process.off(signal, call.cancel))));
    const status = await follow(call, provider, flags);
    await bridge.close();
    return status;
  },
};

async function readPrompt(wasAskedFor: boolean): Promise<string> {
  if (process.stdin.isTTY && !wasAskedFor) {
    throw invalid('There is no prompt. Give it as an argument, pipe it in, or pass "-" to type it.');
  }
  return readAll(process.stdin);
}
