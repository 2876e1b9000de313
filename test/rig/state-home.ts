import {mkdtempSync, rmSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';

/** No test writes to the real journal, whatever it leaves to the defaults. */
export default function setUp() {
  const folder = mkdtempSync(join(tmpdir(), 'bridge-state-'));
  process.env.SUBAGENT_BRIDGE_STATE_DIR = folder;
  return () => rmSync(folder, {recursive: true, force: true, maxRetries: 5});
}
