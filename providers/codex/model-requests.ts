import {asObject, type Channel, type Frame} from '../../src/provider.js';
import type {ConnectionWatch} from '../connection.js';
import type {Failure} from '../failure.js';
import {endingOf, failureOf, statusOf, wordsOf} from './failures.js';
import {Limits} from './limits.js';
import type {SharedLogin} from './login.js';

const NO_CONNECTION = /Connection failed|error sending request/i;

/** Follows how Codex's requests to its model fail. */
export class ModelRequests {
  readonly login: SharedLogin;
  readonly #channel: Channel;
  readonly #connection: ConnectionWatch;
  readonly #limits = new Limits();

  constructor(channel: Channel, connection: ConnectionWatch, login: SharedLogin) {
    this.#channel = channel;
    this.#connection = connection;
    this.login = login;
  }

  answered(limits: Frame): void {
    this.#limits.update(limits);
    this.#connection.reached();
  }

  failed(notification: Frame): void {
    const error = asObject(notification.error);
    if (notification.willRetry === true) this.#retrying(wordsOf(error), statusOf(error));
    else if (!this.login.mayHaveLostRace(error))
      this.#channel.report({...this.#limits.withRetryAt(failureOf(error)), provisional: true});
  }

  /** Of a turn that did not complete. */
  failureOf(turn: Frame): Failure {
    return this.#limits.withRetryAt(endingOf(turn));
  }

  #retrying(message: string, status: number | undefined): void {
    this.#channel.report({type: 'retrying', message, status});
    if (status === undefined && NO_CONNECTION.test(message)) this.#connection.failed();
    else this.#connection.reached();
  }
}
