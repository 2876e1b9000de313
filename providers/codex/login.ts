import {stat} from 'node:fs/promises';
import {join} from 'node:path';
import {setTimeout as sleep} from 'node:timers/promises';
import {asString, type Channel, type Frame, type JsonRpc} from '../../src/provider.js';

const TOKEN_WAS_USED = /refresh token (?:was|has) already (?:been )?used/i;
const MOST_WAIT_MS = 5000;
const POLL_MS = 50;

const PAYERS: ReadonlyMap<string, string> = new Map(
  Object.entries({chatgpt: 'subscription', chatgptAuthTokens: 'subscription', apikey: 'the API key of "codex login"'}),
);

/** Nothing where the model's provider needs no login of Codex's. `account/read` would ask the network. */
export async function findPayer(rpc: JsonRpc): Promise<string | undefined> {
  const status = await rpc.request('getAuthStatus', {includeToken: false, refreshToken: false}).catch(() => undefined);
  const method = asString(status?.authMethod);
  return PAYERS.get(method) ?? (method || undefined);
}

/** A refresh token works once. Of two Codex that renew one login together, the loser can go on with the winner's. */
export class SharedLogin {
  readonly #channel: Channel;
  readonly #file: string;
  readonly #startedAt = Date.now();
  #hasWaited = false;

  constructor(channel: Channel, codexHome: string) {
    this.#channel = channel;
    this.#file = join(codexHome, 'auth.json');
  }

  /** The second such error means that the login is really spent. */
  mayHaveLostRace(error: Frame): boolean {
    return !this.#hasWaited && TOKEN_WAS_USED.test(asString(error.message));
  }

  /** Codex reads the login again at its next refusal. One in a keyring cannot be watched, so it gets the whole wait. */
  async waitForWinner(): Promise<void> {
    this.#hasWaited = true;
    await this.#channel.lookUp?.(async () => {
      for (let waited = 0; waited < MOST_WAIT_MS; waited += POLL_MS) {
        const file = await stat(this.#file).catch(() => undefined);
        if (file && file.size > 0 && file.mtimeMs > this.#startedAt) return {isRenewed: true};
        await sleep(POLL_MS, undefined, {ref: false});
      }
      return {isRenewed: false};
    });
  }
}
