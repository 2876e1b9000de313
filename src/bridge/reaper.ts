// The program that a guardian starts when its host has died.
import {inheritedWards} from '../process/guardian.js';
import {tearDown} from '../process/ladder.js';
import {Range} from '../process/range.js';
import {createSystem} from '../process/system.js';

const {clock, census} = createSystem();
await Promise.all(
  // The budget runs from the start of this process, which is when the host died.
  inheritedWards().map(ward =>
    tearDown({range: new Range(ward, census), budget: {clock, from: 0, ms: ward.teardownMs}}),
  ),
);
