import {asObjects, asString, type Channel, type Frame} from '../../src/provider.js';
import type {Failure} from '../failure.js';
import {quoted} from '../sandbox.js';
import {HOOK_EVENTS, HOOK_STATUSES} from './protocol.js';
import {nameOfHook} from './user-hooks.js';

const WORDS_LENGTH = 2000;

/** Follows the user's hooks. Codex completes a turn that one of them stopped as it does any other. */
export class Hooks {
  readonly #channel: Channel;
  /** What a hook has stopped, unless the model is heard again. */
  #halt: string | undefined;

  constructor(channel: Channel) {
    this.#channel = channel;
  }

  get failure(): Failure | undefined {
    return this.#halt === undefined
      ? undefined
      : {type: 'failed', code: 'TURN_FAILED', reason: 'blocked', message: this.#halt};
  }

  started(run: Frame): void {
    if (run.eventName !== 'permissionRequest') return;
    this.#warn(
      `A PermissionRequest hook in ${asString(run.sourcePath)} ran, and may have allowed a tool beyond the permission level. Move it to a hooks.json, where the bridge turns it off.`,
    );
  }

  completed(run: Frame, isOurs: boolean): void {
    const event = asString(run.eventName);
    const effect = HOOK_EVENTS.get(event) ?? 'halts';
    const result = HOOK_STATUSES.get(asString(run.status));
    const hook = `A ${nameOfHook(run)}`;
    const said = asObjects(run.entries).filter(({kind}) => kind !== 'context');
    const words = quoted(said.map(({text}) => asString(text)).join(' '), WORDS_LENGTH) || 'it gave no reason';
    const fix = "Change the task, or the hook in Codex's settings.";

    if (result === 'broke' && effect === 'denies') {
      this.#warn(`${hook} failed, so it checked nothing: ${words}. Repair the hook.`);
    }
    if (result !== 'objected') return;
    if (effect === 'denies')
      this.#channel.report({type: 'denial', tool: 'hook', detail: `${hook} refused a tool: ${words}`});
    else if (effect === 'halts' && isOurs) this.#halt = `${hook} stopped Codex: ${words}. ${fix}`;
    else if (effect === 'halts') this.#warn(`${hook} stopped a sub-agent: ${words}. ${fix}`);
    else if (run.status === 'stopped') this.#warn(`${hook} asked Codex to stop: ${words}. ${fix}`);
  }

  /** So the hook stopped less than the turn, such as one steer. */
  modelWasHeard(): void {
    if (this.#halt !== undefined) this.#warn(`The turn went on, but without one input. ${this.#halt}`);
    this.#halt = undefined;
  }

  #warn(message: string): void {
    this.#channel.report({type: 'warning', message});
  }
}
