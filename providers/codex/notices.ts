import {asString, type Channel, type Frame, type JsonRpc, type Report, type Setup} from '../../src/provider.js';
import {quoted} from '../sandbox.js';
import {namesIn} from './permissions.js';

type Warning = Extract<Report, {type: 'warning'}>;

/** Codex's warnings have no kinds, only words. These take nothing from a call, and any other is passed on. */
const HARMLESS = [
  /^Model metadata for .* not found/,
  /^Under-development features enabled/,
  /^Falling back from WebSockets/,
  /^This session was recorded with model/,
  /^Heads up: Long (threads|conversations)/,
  /^Skill descriptions were shortened/,
  /^Codex could not find (system )?bubblewrap/,
  // These two are reported from their own notifications.
  /^MCP (client for|startup)/,
  /^Your account was flagged .* routed to/,
];
/** It matters only once a tool needs the sandbox. */
const NO_SANDBOX = /^Codex's Linux sandbox uses bubblewrap/;
/** Codex says this of any `.codex` folder, also the empty one that its own sandbox makes while a command runs. */
const UNTRUSTED = /^Project-local config.* disabled/;
const LISTED_FOLDER = /^ +\d+\. (.+)$/gm;
const NEEDS_TRUST = ['config.toml', 'hooks.json', 'rules'];
const WORDS_LENGTH = 500;

/** Passes on what Codex says of itself, where it changes what the call can do. */
export class Notices {
  /** Why Codex expects its sandbox to fail, if it does. */
  sandboxProblem: string | undefined;
  readonly #channel: Channel;
  readonly #rpc: JsonRpc;
  /** The call has warned of that itself. */
  readonly #hasLostTrust: boolean;

  constructor(channel: Channel, rpc: JsonRpc, {trust}: Setup) {
    this.#hasLostTrust = trust === false;
    this.#rpc = rpc;
    this.#channel = channel;
  }

  take(method: string, params: Frame): void {
    if (method === 'model/rerouted') this.#rerouted(params);
    else this.#warned(`${asString(params.message ?? params.summary)} ${asString(params.details)}`.trim());
  }

  #warned(words: string): void {
    if (NO_SANDBOX.test(words)) this.sandboxProblem = words;
    else if (UNTRUSTED.test(words)) void this.#untrusted(words);
    else if (words !== '' && !HARMLESS.some(pattern => pattern.test(words))) this.#passOn(words);
  }

  async #untrusted(words: string): Promise<void> {
    const folders = [...words.matchAll(LISTED_FOLDER)].map(([, folder = '']) => namesIn(this.#rpc, folder));
    const contents = await Promise.all(folders);
    const isNothingLost =
      contents.length > 0 && contents.every(names => names?.every(name => !NEEDS_TRUST.includes(name)));
    if (isNothingLost || this.#hasLostTrust) return;
    const listed = [...words.matchAll(LISTED_FOLDER)].map(([, folder]) => folder).join(', ');
    this.#warn(
      `Codex runs without the settings, hooks and rules in ${listed || 'this folder'}, which it does not trust. If the task needs them and you trust the folder, pass --trust.`,
    );
  }

  #passOn(words: string): void {
    this.#warn(`Codex warned: ${quoted(words, WORDS_LENGTH)}.`);
  }

  #rerouted({fromModel, toModel, reason}: Frame): void {
    this.#warn(
      `${asString(toModel)} answered in place of ${asString(fromModel)} (${asString(reason)}). If the task needs that model, reword the task or ask OpenAI for access.`,
    );
  }

  #warn(message: string): void {
    this.#channel.report({type: 'warning', message});
  }
}

export function unanswered(asker: string, question: string): Warning {
  const message = `${asker} asked a question, and nobody was there to answer: "${quoted(question)}". Put the answer in the prompt, or resume the session with it.`;
  return {type: 'warning', message};
}

/** `work` names each piece, such as `the command "npm start"`. */
export function cutOff(work: string[]): Warning {
  const message = `The call ended with work still running, which was cut off: ${work.join(', ')}. If it was needed, resume the session and have Codex wait for it, with a longer timeout if time ran out.`;
  return {type: 'warning', message};
}

export function droppedPictures(count: number, paths: string[]): Warning {
  const which = count === paths.length ? paths.join(', ') : `${count} of ${paths.join(', ')}`;
  const message = `Codex could not decode ${which}, so the model answered without seeing it. Save the picture again, as PNG or JPEG.`;
  return {type: 'warning', message};
}
