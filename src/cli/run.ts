import {createBridge} from '../bridge/bridge.js';
import {loadConfig, providerOf} from '../config/config.js';
import {readJsonFile} from '../config/json-file.js';
import {HANDOFF_MS} from '../remote/handoff.js';
import {nested, OPTIONS} from '../request/options.js';
import type {CallRequest} from '../request/request.js';
import {duration, text} from '../request/value-types.js';
import {invalid} from '../settlement/errors.js';
import type {Frame} from '../settlement/facts.js';
import {AGENT_FLAGS, chooseAgent} from './agent-flags.js';
import {type CliCommand, EVENTS_FLAG, type Flag, JSON_FLAG} from './arguments.js';
import {printEvents, printHandoff, printOutcome} from './ending.js';
import {showProgress} from './progress.js';
import {promptSourceOf, warnOfUnreadInput, withInput} from './prompt.js';
import {STATE_DIR_FLAG} from './state.js';

const REQUEST_FLAGS = OPTIONS.flatMap(({flag, ...option}) => (flag ? {flag, ...option} : []));
const SCHEMA_FLAG: Flag = {flag: 'schema', kind: text('FILE'), help: 'a JSON Schema that the answer must meet'};
const DETACH_FLAGS: Flag[] = [
  {flag: 'detach', help: "hand the call to a worker process, and print the call's id"},
  {flag: 'handoff', kind: duration, default: HANDOFF_MS, help: 'how long --detach watches the start'},
];

export const command: CliCommand = {
  usage: 'run <provider> [prompt] [-] [options]',
  about: `Hands the prompt to an agent and prints its answer. With no prompt, it reads standard input.
With "-" after the prompt, standard input is sent after it.
Times carry a unit: 500ms, 90s, 1h30m.
Exit status: 0 ok, 1 failed, 2 refused, 3 teardown failure, 75 name held, 124 timed out, 130 cancelled.`,
  words: [1, 3],
  flags: [...REQUEST_FLAGS, SCHEMA_FLAG, ...DETACH_FLAGS, ...AGENT_FLAGS, STATE_DIR_FLAG, JSON_FLAG, EVENTS_FLAG],

  async run({words: [given = '', ...words], flags}, out) {
    const source = promptSourceOf(words, command.usage);
    if (flags.detach && flags.events)
      throw invalid('A detached call prints no events. Follow it with "wait <id> --events".');
    if (flags.handoff && !flags.detach) throw invalid('--handoff needs --detach.');
    const config = await loadConfig(out.warning);
    const [provider, agent] = chooseAgent(given, config, flags);
    const bridge = createBridge({
      providers: [providerOf(provider, agent)],
      stateDir: flags['state-dir'],
      internal: {isLeaving: true},
    });
    const {clock, platform} = bridge.internal.system;
    const defaults: Frame = {...config.defaults, model: agent.model};
    const options = Object.fromEntries(REQUEST_FLAGS.map(({key, flag}) => [key, flags[flag] ?? defaults[key]]));
    const schema = flags.schema === undefined ? undefined : await readJsonFile(flags.schema as string);
    const request = {...nested(options), schema, provider, prompt: source.argument ?? '-'} as CallRequest;
    // All else is checked first, so that a mistake is not found only after the wait for input.
    if (source.input !== 'unread')
      request.prompt = await withInput(source, bridge.internal.accept(request), clock, out);

    const watchInput = <T>(work: Promise<T>): Promise<T> =>
      source.input === 'unread' ? warnOfUnreadInput(work, platform, out) : work;
    if (flags.detach) {
      const handoff = bridge.detach(request, {handoffMs: flags.handoff as number | undefined});
      return printHandoff(await watchInput(handoff), flags, out);
    }
    const call = bridge.start(request);
    const stopListening = platform.onStopSignal(call.cancel);
    // From then on a signal ends the process, which may be stuck on a reader that does not read.
    void call.outcome.then(() => setImmediate(stopListening));
    if (!flags.events) call.on('event', showProgress(provider, clock, out));
    const printed = flags.events ? printEvents(call, out) : call.outcome.then(each => printOutcome(each, flags, out));
    const status = await watchInput(printed);
    await bridge.close();
    return status;
  },
};
