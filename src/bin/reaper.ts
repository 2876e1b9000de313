// The program that a guardian starts when its host has died.
import {Store} from '../journal/store.js';
import type {EndRange} from '../log/settle.js';
import {endRange} from '../process/ladder.js';
import {leftToGuardian} from '../process/posix/guardian.js';
import {createSystem} from '../process/system.js';
import {recoverAll} from '../remote/recovery.js';

const system = createSystem();
const guarded = leftToGuardian();

// The ranges come first, since the journal may be locked or missing. Their budget began when this process did.
const ranges = guarded.filter(({stateDir}) => !stateDir);
const endings = new Map(
  ranges.map(range => [range.token, endRange(range, {clock: system.clock, from: 0, ms: range.teardownMs}, system)]),
);
const endOnce: EndRange = (range, budget) => endings.get(range.token) ?? endRange(range, budget, system);

for (const stateDir of new Set(guarded.flatMap(each => each.stateDir ?? []))) {
  const store = new Store(stateDir, system);
  // On failure the next process to look settles them.
  await recoverAll({store, system, endRange: endOnce}).catch(() => {});
  store.close();
}
