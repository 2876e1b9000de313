import type {Terms} from '../tools/terms.js';

export type Settings = Terms & {
  /** Real paths. A call works in the first by default. */
  folders: readonly [string, ...string[]];
  /** 0 is no limit. */
  replyWithinMs: number;
};
