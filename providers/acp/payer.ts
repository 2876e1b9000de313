import {asObject, asString, type Channel, type Frame} from '../../src/provider.js';

/** Follows which credential the agent uses. Both adapters tell that. */
export class Payer {
  readonly #channel: Channel;
  /** The agent's word for it, such as `account`, `api_key` or `gateway`. Empty until it has told. */
  kind = '';
  paidBy: string | undefined;

  constructor(channel: Channel) {
    this.#channel = channel;
  }

  hear(method: string, {authStatus}: Frame): void {
    if (method !== '_auth/status_update') return;
    const {kind, label, detail} = asObject(authStatus);
    this.kind = asString(kind);
    const source = kind === 'api_key' || kind === 'external' ? asString(detail) || asString(label) : '';
    this.paidBy = kind === 'account' ? 'subscription' : source || undefined;
    if (this.paidBy) this.#channel.report({type: 'payer', paidBy: this.paidBy});
  }
}
