import {mkdtempSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {removeFolder} from './folders.js';

/** No test writes to the real journal, whatever it leaves to the defaults. */
export default function setUp() {
  const folder = mkdtempSync(join(tmpdir(), 'bridge-state-'));
  process.env.SUBAGENT_BRIDGE_STATE_DIR = folder;
  return () => removeFolder(folder);
}
