import {closeSync, openSync, readFileSync, rmSync} from 'node:fs';
import {join} from 'node:path';
import type {Clock} from '../base/clock.js';
import {BridgeError, messageOf} from '../base/errors.js';
import type {Frame} from '../outcome/facts.js';
import type {PrivateFiles} from '../process/platform.js';
import type {System} from '../process/system.js';
import {Store} from '../store/store.js';
import type {Workspaces} from '../workspace/index.js';
import {type Obey, type Order, sendOrder, takeOrders} from './socket.js';

/** Where the own output goes of the worker with this socket. */
export function logOf(stateDir: string, socket: string): string {
  return join(stateDir, 'logs', `${socket}.log`);
}

/** All that touches a state directory, and so may block on its disk: the journal, the sockets, the workers' logs and calls' files. */
export class StateDir extends Store {
  readonly #folder: string;
  readonly #files: PrivateFiles;
  readonly #obey: Obey;
  readonly #system: () => Promise<System>;
  #workspaces: Promise<Workspaces> | undefined;
  #stopListening: (() => void) | undefined;
  #listening: Promise<string | undefined> = Promise.resolve(undefined);

  /** Only work on calls' files needs the whole `system`. */
  constructor(
    folder: string,
    files: PrivateFiles,
    clock: Clock,
    system: () => Promise<System>,
    obey: Obey = async () => undefined,
  ) {
    super(folder, files, clock);
    this.#system = system;
    this.#folder = folder;
    this.#files = files;
    this.#obey = obey;
  }

  /** Takes orders on this socket, or gives the reason why not. It makes the socket anew if that has been deleted. */
  listen(socket: string): Promise<string | undefined> {
    const listen = async (): Promise<undefined> => {
      if (this.#stopListening && this.#files.hasSocket(this.#folder, socket)) return;
      this.#stopListening?.();
      this.#stopListening = undefined;
      // An earlier process of the same host may have left it.
      this.removeSocket(socket);
      this.#stopListening = await takeOrders(server => this.#files.listen(server, this.#folder, socket), this.#obey);
    };
    this.#listening = this.#listening.then(listen).catch(messageOf);
    return this.#listening;
  }

  async stopListening(): Promise<void> {
    await this.#listening;
    this.#stopListening?.();
    this.#stopListening = undefined;
  }

  /** A host that could not be asked has not been silent, so that rejects. */
  async sendOrder(socket: string, order: Order, ms: number): Promise<Frame | undefined> {
    try {
      return await sendOrder(this.#files.connect(this.#folder, socket), order, ms, this.clock);
    } catch (error) {
      throw new BridgeError('JOURNAL_UNAVAILABLE', `The call's host could not be asked: ${messageOf(error)}.`);
    }
  }

  removeSocket(socket: string): void {
    this.#files.removeSocket(this.#folder, socket);
  }

  /** Calls a method of `workspace/`, which most processes never load. */
  async askFiles(method: string, args: unknown[]): Promise<unknown> {
    this.#workspaces ??= Promise.all([import('../workspace/index.js'), this.#system()]).then(
      ([{Workspaces}, system]) => new Workspaces(this.#folder, this.sql, system),
    );
    const workspaces = await this.#workspaces;
    return Reflect.get(workspaces, method).apply(workspaces, args);
  }

  /** Ends any git, and resolves when no file is being written and what was thrown away is deleted. */
  async closeFiles(): Promise<void> {
    await (await this.#workspaces)?.end();
  }

  makeLog(socket: string): void {
    this.#files.privateFolder(this.#folder, 'logs');
    closeSync(openSync(logOf(this.#folder, socket), 'a', 0o600));
  }

  endOfLog(socket: string, length: number): string {
    return readFileSync(logOf(this.#folder, socket), 'utf8').slice(-length);
  }

  removeLog(socket: string): void {
    rmSync(logOf(this.#folder, socket), {force: true});
  }
}
