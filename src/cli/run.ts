import {createBridge} from '../bridge/bridge.js';
import {loadConfig, providerOf} from '../bridge/config.js';
import {readJsonFile} from '../bridge/json-file.js';
import {text} from '../bridge/kinds.js';
import {nested, OPTIONS} from '../bridge/options.js';
import {type CallRequest, planOf} from '../bridge/request.js';
import {onStopSignal} from '../process/stop-signals.js';
import {invalid} from '../settlement/errors.js';
import type {Frame} from '../settlement/facts.js';
import {AGENT_FLAGS, chooseAgent} from './agent-flags.js';
import {type CliCommand, EVENTS_FLAG, type Flag, JSON_FLAG} from './arguments.js';
import {follow} from './ending.js';
import {DETACH_FLAGS, printHandoff} from './handoff.js';
import {printWarning} from './output.js';
import {promptSourceOf, withInput} from './prompt.js';
import {STATE_DIR_FLAG, stateDirFrom} from './state.js';
import {warnOfUnreadInput} from './unread-input.js';

const REQUEST_FLAGS = OPTIONS.flatMap(({flag, ...option}) => (flag ? {flag, ...option} : []));
const SCHEMA_FLAG: Flag = {flag: 'schema', kind: text('FILE'), help: 'a JSON Schema that the answer must meet'};

export const command: CliCommand = {
  usage: 'run <provider> [prompt] [-] [options]',
  about: `Hands the prompt to an agent and prints its answer. With no prompt, it reads standard input.
With "-" after the prompt, standard input is sent after it.
Times carry a unit: 500ms, 90s, 1h30m.
Exit status: 0 ok, 1 failed, 2 refused, 3 teardown failure, 75 name held, 124 timed out, 130 cancelled.`,
  words: [1, 3],
  flags: [...REQUEST_FLAGS, SCHEMA_FLAG, ...DETACH_FLAGS, ...AGENT_FLAGS, STATE_DIR_FLAG, JSON_FLAG, EVENTS_FLAG],

  async run({words: [provider = '', ...words], flags}) {
    const source = promptSourceOf(words, command.usage);
    if (flags.detach && flags.events)
      throw invalid('A detached call prints no events. Follow it with "wait <id> --events".');
    if (flags.handoff && !flags.detach) throw invalid('--handoff needs --detach.');
    const config = await loadConfig(printWarning);
    const agent = chooseAgent(provider, config, flags);
    const providers = [providerOf(provider, agent)];
    const defaults: Frame = {...config.defaults, model: agent.model};
    const options = Object.fromEntries(REQUEST_FLAGS.map(({key, flag}) => [key, flags[flag] ?? defaults[key]]));
    const schema = flags.schema === undefined ? undefined : await readJsonFile(flags.schema as string);
    const request = {...nested(options), schema, provider, prompt: source.argument ?? '-'} as CallRequest;
    // All else is checked first, so that a mistake is not found only after the wait for input.
    if (source.input !== 'unread') request.prompt = await withInput(source, planOf(request, providers));

    const bridge = createBridge({providers, stateDir: stateDirFrom(flags)});
    const watchInput = <T>(work: Promise<T>): Promise<T> =>
      source.input === 'unread' ? warnOfUnreadInput(work) : work;
    if (flags.detach) {
      const handoff = bridge.detach(request, {handoffMs: flags.handoff as number | undefined});
      return printHandoff(await watchInput(handoff), flags);
    }
    const call = bridge.start(request);
    const stopListening = onStopSignal(call.cancel);
    // From then on a signal ends the process, which may be stuck on a reader that does not read.
    void call.outcome.then(() => setImmediate(stopListening));
    const status = await watchInput(follow(call, provider, flags));
    await bridge.close();
    return status;
  },
};
