import {closeSync, openSync, readFileSync, rmSync} from 'node:fs';
import {join} from 'node:path';
import type {Files} from '../changes/index.js';
import {Store} from '../journal/store.js';
import type {Platform, PrivateFiles} from '../process/platform.js';
import {BridgeError, messageOf} from '../settlement/errors.js';
import type {Frame} from '../settlement/facts.js';
import type {Clock} from '../time/clock.js';
import {type Obey, type Order, sendOrder, takeOrders} from './socket.js';

/** Where the own output goes of the worker with this socket. */
export function logOf(stateDir: string, socket: string): string {
  return join(stateDir, 'logs', `${socket}.log`);
}

/** All that touches a state directory, and so may block on its disk: the journal, the sockets, the workers' logs and calls' files. */
export class StateDir extends Store {
  readonly #folder: string;
  readonly #files: PrivateFiles;
  readonly #clock: Clock;
  readonly #obey: Obey;
  readonly #run: Platform['run'];
  #ofCalls: Promise<Files> | undefined;
  #stopListening: (() => void) | undefined;
  #listening: Promise<string | undefined> = Promise.resolve(undefined);

  constructor(
    folder: string,
    {files, run}: Pick<Platform, 'files' | 'run'>,
    clock: Clock,
    obey: Obey = async () => undefined,
  ) {
    super(folder, files, clock);
    this.#run = run;
    this.#folder = folder;
    this.#files = files;
    this.#clock = clock;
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
      return await sendOrder(this.#files.connect(this.#folder, socket), order, ms, this.#clock);
    } catch (error) {
      throw new BridgeError('JOURNAL_UNAVAILABLE', `The call's host could not be asked: ${messageOf(error)}.`);
    }
  }

  removeSocket(socket: string): void {
    this.#files.removeSocket(this.#folder, socket);
  }

  /** Calls a method of `changes/`, which most processes never load. */
  async askFiles(part: 'ledger' | 'review', method: string, args: unknown[]): Promise<unknown> {
    const platform = {files: this.#files, run: this.#run};
    this.#ofCalls ??= import('../changes/index.js').then(({openFiles}) =>
      openFiles(this.#folder, platform, this.#clock, id => this.entry(id)?.state),
    );
    const target = (await this.#ofCalls)[part];
    return Reflect.get(target, method).apply(target, args);
  }

  /** Ends any git, and resolves when what was thrown away is deleted. */
  async closeFiles(): Promise<void> {
    await (await this.#ofCalls)?.close();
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
