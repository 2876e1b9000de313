import {existsSync} from 'node:fs';
import {PROCFS} from '../../tools/machine.js';

export const IS_LINUX = process.platform === 'linux' && existsSync('/proc/self/stat');

/** A test names what it needs by a tag, or a whole file by `@module-tag`. Where that is lacking, it is listed as skipped. */
export const TAGS = [
  {name: 'linux', description: "Needs Linux's kernel, tools or sandboxes.", skip: !IS_LINUX},
  {name: 'procfs', description: 'Looks at what macOS hides. Its imitation on Linux can show that.', skip: !PROCFS},
  {name: 'portable', description: 'Runs on Windows too. Any other test needs signals, a POSIX shell or POSIX paths.'},
];
