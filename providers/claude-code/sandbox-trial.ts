import {mkdir, mkdtemp, rm, writeFile} from 'node:fs/promises';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {asObject, asObjects, asString, type Channel, type Frame, type Inspection} from '../../src/provider.js';
import {startErrorOf, unavailable} from '../sandbox.js';
import type {Control} from './control.js';

const PLUGIN = 'subagent-bridge-trial';
/** Prints the 1 that the sandbox sets. It then fails on purpose, since only a failure's output comes back. */
const COMMAND = 'printenv SANDBOX_RUNTIME SUBAGENT_BRIDGE_UNSET';
const BUBBLEWRAP = `bwrap --unshare-all --ro-bind / / --dev /dev --setenv SANDBOX_RUNTIME 1 ${COMMAND} 2>&1`;

/**
 * Runs a command in Claude Code's sandbox without the model. No request does that: `bash_command` runs outside it.
 * But a slash command can embed a shell command, and `shouldQuery: false` keeps the outcome from the model.
 */
export class SandboxTrial {
  readonly #channel: Channel;
  readonly #control: Control;
  #hear: ((frame: Frame) => void) | undefined;

  constructor(channel: Channel, control: Control) {
    this.#channel = channel;
    this.#control = control;
  }

  receive(frame: Frame): void {
    this.#hear?.(frame);
  }

  async run(): Promise<Inspection['sandbox']> {
    const output = (await this.#throughPlugin()) ?? (await this.#throughBubblewrap());
    if (output === undefined) return undefined;
    if (/^1$/m.test(output)) return {works: true};
    const startError = output.split('\n').map(startErrorOf).find(Boolean);
    return {works: false, problem: unavailable('Claude Code', startError ?? output)};
  }

  async #throughPlugin(): Promise<string | undefined> {
    const scratch = await mkdtemp(join(tmpdir(), 'subagent-bridge-'));
    try {
      const path = join(scratch, PLUGIN);
      await mkdir(join(path, 'commands'), {recursive: true});
      await writeFile(join(path, 'commands', 'run.md'), `!\`${COMMAND}\``);
      const loaded = await this.#control.attempt('reload_plugins', {add_plugins: [{type: 'local', path}]});
      if (!asObjects(loaded?.plugins).some(({name}) => name === PLUGIN)) return undefined;
      await this.#control.request('apply_flag_settings', {settings: {disableSkillShellExecution: false}});
      const message = {role: 'user', content: `/${PLUGIN}:run`};
      const output = await this.#ask({type: 'user', shouldQuery: false, parent_tool_use_id: null, message}, frame =>
        frame.type === 'result' ? asString(frame.result) : undefined,
      );
      // Anything else is a rule or a policy that kept the command from being tried.
      return output.startsWith('Shell command failed') ? output : undefined;
    } finally {
      await rm(scratch, {recursive: true, force: true});
    }
  }

  /** For a version that takes no plugin once it runs: the program on which its sandbox rests. */
  async #throughBubblewrap(): Promise<string | undefined> {
    if (process.platform !== 'linux') return undefined;
    return this.#ask(
      {type: 'bash_command', command: BUBBLEWRAP},
      ({message}) => /<bash-stdout>([\s\S]*)<\/bash-stdout>/.exec(asString(asObject(message).content))?.[1],
    );
  }

  #ask(frame: Frame, outputOf: (reply: Frame) => string | undefined): Promise<string> {
    return new Promise(resolve => {
      this.#hear = reply => {
        const output = outputOf(reply);
        if (output !== undefined) resolve(output);
      };
      this.#channel.send({...frame, uuid: this.#channel.nextId()});
    });
  }
}
