import type {Channel, Permissions, Setup} from '../../src/provider.js';
import type {Change, Setting} from './settings.js';

/** ACP does not define mode ids. These are the ones that agents use for each level, best first. */
const FOR_LEVEL: Record<Permissions, string[]> = {
  'read-only': ['read-only', 'default', 'plan', 'ask'],
  'workspace-write': ['workspace-write', 'default'],
  full: ['agent-full-access', 'full-access'],
};
/** In these an agent only reads or plans. */
const NO_WRITES = ['read-only', 'plan', 'architect', 'ask'];
/** In these it refuses some tools without asking, which `full` would grant. */
const REFUSES_UNASKED = ['auto', 'dontAsk'];
/** In these it asks for nothing. */
const ASKS_NOTHING = ['yolo', 'bypassPermissions', ...FOR_LEVEL.full];
const ORDINARY = ['default', 'build', 'code', 'agent', 'acceptEdits', 'auto-edit', 'autoEdit'];

/** Puts the session into the agent's mode for the permission level, and keeps it there. */
export class Mode {
  readonly #channel: Channel;
  readonly #level: Permissions;
  /** By the bridge's sandbox, whatever the mode is. */
  readonly #isHeld: boolean;
  readonly #setting: Setting;
  readonly #apply: (change: Change) => Promise<unknown>;
  #chosen: string;
  #current: string;
  #isSwitchApproved = false;

  constructor(
    channel: Channel,
    {permissions, heldBy}: Setup,
    setting: Setting,
    apply: (change: Change) => Promise<unknown>,
  ) {
    this.#channel = channel;
    this.#level = permissions;
    this.#isHeld = heldBy === 'bridge';
    this.#setting = setting;
    this.#apply = apply;
    this.#chosen = setting.current;
    this.#current = setting.current;
  }

  /** A mode with the level's own name is a sandbox: the agent holds the level, and asks only for what lies beyond. */
  get isSandbox(): boolean {
    return this.#level !== 'full' && this.#current === this.#level;
  }

  async choose(): Promise<void> {
    const fitting = FOR_LEVEL[this.#level].find(id => this.#setting.choices.includes(id));
    if (fitting) return this.#enter(fitting);
    if (this.#level !== 'full' && !this.#isHeld) {
      this.#warn(`This agent has no mode for ${this.#level}, so that level binds only what it asks permission for.`);
    }
    if (this.#suits(this.#current)) return;
    const other = [...ORDINARY.filter(id => this.#setting.choices.includes(id)), ...this.#setting.choices].find(id =>
      this.#suits(id),
    );
    // The agent may stay where it is, as it would if it had no other mode. `conclude` tells of one that cannot write.
    if (other) await this.#enter(other).catch(() => undefined);
  }

  /** The host has allowed the agent to leave its mode. */
  approveSwitch(): void {
    this.#isSwitchApproved = true;
  }

  /** The agent says which mode it is in. Gives whether that is beyond the level. */
  moved(id: string): boolean {
    if (id === '' || id === this.#current) return false;
    this.#current = id;
    const isWithin = [this.#chosen, ...NO_WRITES, ...FOR_LEVEL[this.#level]].includes(id);
    if (this.#level === 'full' || isWithin || this.#isSwitchApproved) return false;
    if (this.#isHeld) return true;
    this.#warn(
      `The agent changed to its mode "${id}" by itself, so the level ${this.#level} may not have held for a moment. Check the folder for changes.`,
    );
    return true;
  }

  async restore(): Promise<void> {
    await this.#enter(this.#chosen);
  }

  /** For a further turn, which an earlier one's approval does not cover. */
  async restoreLevel(): Promise<void> {
    this.#isSwitchApproved = false;
    await this.restore();
  }

  /** Call it when the agent completes its turn. */
  conclude(): void {
    if (this.#level === 'read-only' || !NO_WRITES.includes(this.#current)) return;
    this.#warn(
      `The agent ended in its mode "${this.#current}", so it may have planned the work and not done it. Resume the session and tell it to go ahead.`,
    );
  }

  /** For an agent that has no mode for the level. */
  #suits(id: string): boolean {
    if (this.#level === 'full') return !NO_WRITES.includes(id) && !REFUSES_UNASKED.includes(id);
    return !ASKS_NOTHING.includes(id) && (this.#level === 'read-only' || !NO_WRITES.includes(id));
  }

  async #enter(id: string): Promise<void> {
    if (id !== this.#current) await this.#apply(this.#setting.change(id));
    this.#chosen = id;
    this.#current = id;
  }

  #warn(message: string): void {
    this.#channel.report({type: 'warning', message});
  }
}
