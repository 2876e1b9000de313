// The program that a guardian starts when its host has died.
import {Journal} from '../journal/journal.js';
import {type EndRange, Recovery, rangeEnder} from '../journal/recovery.js';
import {inheritedWards} from '../process/guardian.js';
import {createSystem} from '../process/system.js';

const system = createSystem();
const wards = inheritedWards();
const endRange = rangeEnder(system);

// The ranges come first, since the journal may be locked or missing. Their budget began when the host died.
const ranges = wards.filter(ward => !ward.stateDir);
const endings = new Map(ranges.map(ward => [ward.token, endRange(ward, ward.teardownMs - performance.now())]));
const endOnce: EndRange = (range, teardownMs) => endings.get(range.token) ?? endRange(range, teardownMs);

for (const stateDir of new Set(wards.flatMap(ward => ward.stateDir ?? []))) {
  const journal = new Journal(stateDir, system.clock);
  // On failure the next process to look settles them.
  await new Recovery(journal, system, endOnce).recoverAll().catch(() => {});
  journal.close();
}
