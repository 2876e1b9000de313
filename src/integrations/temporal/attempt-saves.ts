// Each attempt of a call writes under a key of its own, so a worker that was taken for lost overwrites nothing when it wakes.
// An attempt's number does not say which save is the newest: an operator can reset an activity, and it then counts from 1 again.
import type {Info} from '@temporalio/activity';
import type {Order, Save, Saves} from './saves.js';

/** A store cannot list its keys, and an attempt may have left none. The search ends after this many numbers without one. */
const MOST_SKIPPED = 10;

type Found = Save & {key: string; attempt: number};

export class AttemptSaves {
  /** Goes with each save, from one attempt to the next. */
  waited: Save['waited'];
  readonly #saves: Saves;
  readonly #call: string;
  readonly #attempt: number;
  #key: string;
  #order: Order;
  #earlier: Pick<Found, 'key' | 'attempt'>[] = [];

  constructor(saves: Saves, call: string, {attempt, currentAttemptScheduledTimestampMs: scheduledAt}: Info) {
    this.#saves = saves;
    this.#call = call;
    this.#attempt = attempt;
    this.#key = this.#keyOf(attempt, 0);
    this.#order = {scheduledAt, serial: 1};
  }

  get key(): string {
    return this.#key;
  }

  /** Gives the call's newest save, and takes a key that no attempt has had. */
  async begin(): Promise<Found | undefined> {
    const found = await this.#all();
    const newest = newestOf(found);
    if (newest?.outcome) return newest;
    const {scheduledAt} = this.#order;
    this.waited = newest?.waited;
    this.#key = this.#keyOf(this.#attempt, found.filter(({attempt}) => attempt === this.#attempt).length);
    this.#order = {
      scheduledAt,
      serial: 1 + Math.max(0, ...found.map(({order}) => order?.serial ?? 0)),
    };
    this.#earlier = found
      .filter(({order}) => !order || order.scheduledAt <= scheduledAt)
      .map(({key, attempt}) => ({key, attempt}));
    // From here on, an earlier attempt's late saves do not count. If the store fails, the next save warns of it.
    await this.write({checkpoint: newest?.checkpoint}).catch(() => {});
    return newest;
  }

  write(save: Save): Promise<void> {
    return this.#saves.write(this.#key, {...save, order: this.#order, waited: this.waited});
  }

  async isNewest(): Promise<boolean> {
    const own = {key: this.#key, attempt: this.#attempt, order: this.#order};
    return newestOf([...(await this.#all()), own])?.key === own.key;
  }

  /** The saves by way of which the search finds this attempt's key are only emptied. */
  async dropEarlier(): Promise<void> {
    if (this.#earlier.length === 0 || !(await this.isNewest())) return;
    for (const {key, attempt} of this.#earlier) {
      const isOnTheWay = attempt === this.#attempt || (attempt < this.#attempt && attempt % MOST_SKIPPED === 0);
      await (isOnTheWay ? this.#saves.write(key, {}) : this.#saves.delete(key));
    }
  }

  async #all(): Promise<Found[]> {
    const found: Found[] = [];
    for (let [done, last] = [0, this.#attempt + MOST_SKIPPED]; done < last; ) {
      const numbers = Array.from({length: last - done}, (_, index) => done + index + 1);
      found.push(...(await Promise.all(numbers.map(number => this.#withNumber(number)))).flat());
      [done, last] = [last, Math.max(last, (found.at(-1)?.attempt ?? 0) + MOST_SKIPPED)];
    }
    return found;
  }

  async #withNumber(attempt: number, repeat = 0): Promise<Found[]> {
    const key = this.#keyOf(attempt, repeat);
    const save = await this.#saves.read(key);
    return save ? [{...save, key, attempt}, ...(await this.#withNumber(attempt, repeat + 1))] : [];
  }

  /** `repeat` counts the earlier attempts that had this number. */
  #keyOf(attempt: number, repeat: number): string {
    return [this.#call, attempt, ...(repeat > 0 ? [repeat] : [])].join('-');
  }
}

/** `found` is by attempt number, which alone places the saves that an earlier release stored without an order. */
function newestOf(found: Found[]): Found | undefined {
  const none = {scheduledAt: 0, serial: 0};
  return found
    .toSorted(({order: a = none}, {order: b = none}) => a.scheduledAt - b.scheduledAt || a.serial - b.serial)
    .at(-1);
}
