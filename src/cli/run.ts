import {text as readAll} from 'node:stream/consumers';
import {createBridge} from '../bridge/bridge.js';
import {loadConfig, providerOf} from '../bridge/config.js';
import {readJsonFile} from '../bridge/json-file.js';
import {text} from '../bridge/kinds.js';
import {nested, OPTIONS} from '../bridge/options.js';
import {type CallRequest, planOf} from '../bridge/request.js';
import {systemClock, within} from '../process/clock.js';
import {onStopSignal} from '../process/stop-signals.js';
import {formatDuration} from '../settlement/duration.js';
import {invalid} from '../settlement/errors.js';
import type {Frame} from '../settlement/facts.js';
import {AGENT_FLAGS, chooseAgent} from './agent-flags.js';
import {type CliCommand, EVENTS_FLAG, type Flag, JSON_FLAG} from './arguments.js';
import {follow} from './ending.js';
import {DETACH_FLAGS, printHandoff} from './handoff.js';
import {printWarning} from './output.js';
import {STATE_DIR_FLAG, stateDirFrom} from './state.js';

const REQUEST_FLAGS = OPTIONS.flatMap(({flag, ...option}) => (flag ? {flag, ...option} : []));
const SCHEMA_FLAG: Flag = {flag: 'schema', kind: text('FILE'), help: 'a JSON Schema that the answer must meet'};

export const command: CliCommand = {
  usage: 'run <provider> [prompt | -] [options]',
  about: `Hands the prompt to an agent and prints its answer. With no prompt, or "-", it reads standard input.
Times carry a unit: 500ms, 90s, 1h30m.
Exit status: 0 ok, 1 failed, 2 refused, 3 teardown failure, 75 name held, 124 timed out, 130 cancelled.`,
  words: [1, 2],
  flags: [...REQUEST_FLAGS, SCHEMA_FLAG, ...DETACH_FLAGS, ...AGENT_FLAGS, STATE_DIR_FLAG, JSON_FLAG, EVENTS_FLAG],

  async run({words: [provider = '', prompt], flags}) {
    if (flags.detach && flags.events)
      throw invalid('A detached call prints no events. Follow it with "wait <id> --events".');
    if (flags.handoff && !flags.detach) throw invalid('--handoff needs --detach.');
    const config = await loadConfig(printWarning);
    const agent = chooseAgent(provider, config, flags);
    const providers = [providerOf(provider, agent)];
    const defaults: Frame = {...config.defaults, model: agent.model};
    const options = Object.fromEntries(REQUEST_FLAGS.map(({key, flag}) => [key, flags[flag] ?? defaults[key]]));
    const schema = flags.schema === undefined ? undefined : await readJsonFile(flags.schema as string);
    const request = {...nested(options), schema, provider, prompt: prompt ?? '-'} as CallRequest;
    if (request.prompt === '-') {
      // All else is checked first, so that a mistake is not found only after the wait for input.
      const {timeoutMs} = planOf(request, providers);
      request.prompt = await readPrompt(prompt === '-', timeoutMs);
    }

    const bridge = createBridge({providers, stateDir: stateDirFrom(flags)});
    if (flags.detach)
      return printHandoff(await bridge.detach(request, {handoffMs: flags.handoff as number | undefined}), flags);
    const call = bridge.start(request);
    const stopListening = onStopSignal(call.cancel);
    // From then on a signal ends the process, which may be stuck on a reader that does not read.
    void call.outcome.then(() => setImmediate(stopListening));
    const status = await follow(call, provider, flags);
    await bridge.close();
    return status;
  },
};

async function readPrompt(wasAskedFor: boolean, timeoutMs: number): Promise<string> {
  if (process.stdin.isTTY && !wasAskedFor) {
    throw invalid('There is no prompt. Give it as an argument, pipe it in, or pass "-" to type it.');
  }
  const prompt = await within(systemClock, timeoutMs, readAll(process.stdin));
  if (prompt !== undefined) return prompt;
  process.stdin.destroy();
  throw invalid(
    `Standard input did not end within ${formatDuration(timeoutMs)}. Give the prompt as an argument, or close the pipe.`,
  );
}
