import {within} from '../process/clock.js';
import {type Place, reachOf} from '../process/host.js';
import {Range} from '../process/range.js';
import type {System} from '../process/system.js';
import type {Journal} from './journal.js';
import type {Store} from './store.js';

const LOOK_MS = 1000;

/** A settled call's range that was not confirmed empty. It keeps its place and its folder. */
export type Stray = {id: string; cwd: string};

type StrayRow = {token: string; id: string; heading: string; host: string; identity: string};

/** Looks at each stray again, with no signal, and frees those found empty. Gives the rest. */
export async function observeStrays(journal: Journal, {census, clock}: System): Promise<Stray[]> {
  const sql = 'SELECT token, id, heading, host, identity FROM strays JOIN calls ON call = seq';
  const rows = await journal.use(store => store.all<StrayRow>(sql), {ms: LOOK_MS});
  const observe = async ({token, id, heading, host, identity}: StrayRow): Promise<Stray[]> => {
    const reach = reachOf(JSON.parse(host) as Place);
    const sighting =
      reach === 'here' ? await within(clock, LOOK_MS, new Range(JSON.parse(identity), census).look()) : undefined;
    const isEmpty = reach === 'rebooted' || (sighting?.members.length === 0 && sighting.doubt === undefined);
    if (!isEmpty) return [{id, cwd: JSON.parse(heading).cwd}];
    // If the journal is busy, the next admission finds it empty again.
    await journal.use(store => free(store, token), {ms: 0}).catch(() => {});
    return [];
  };
  return (await Promise.all(rows.map(observe))).flat();
}

function free(store: Store, token: string): void {
  store.run('DELETE FROM strays WHERE token = ?', token);
}
