// What the journal adds to a call, and what looking costs at 100,000 calls. `npm run bench journal [rounds]`

import assert from 'node:assert/strict';
import {mkdtempSync, rmSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {execa} from 'execa';
import {type Bridge, createBridge, type Provider} from '../../src/index.js';
import {openDatabase} from '../../src/store/sqlite.js';
import {CLI} from '../programs.js';
import {compare} from './rig/interleave.js';

const rounds = Number(process.argv[2] ?? 100);
const stateDir = mkdtempSync(join(tmpdir(), 'bridge-bench-'));

// `cat` as the agent, so that the agent's own spread does not hide the journal. It echoes 20 frames of text.
const echo: Provider = {
  name: 'echo',
  supports: [],
  command: () => ({bin: 'cat'}),
  connect: channel => ({
    start(text) {
      channel.report({type: 'started'});
      for (let left = 19; left >= 0; left--) channel.send({text, left});
    },
    receive({text, left}) {
      channel.report({type: 'text', text: String(text)});
      if (left === 0) channel.report({type: 'completed'});
    },
  }),
};
const bridges = [
  createBridge({providers: [echo], stateDir: false}),
  createBridge({providers: [echo], stateDir}),
] as const;
const call = (bridge: Bridge) => async () =>
  assert.deepEqual((await bridge.run({provider: 'echo', prompt: 'hi'})).warnings, []);

try {
  await compare({'call, no journal': call(bridges[0]), 'call, journal': call(bridges[1])}, rounds);

  const database = openDatabase(join(stateDir, 'journal.sqlite'));
  database.exec(`
    WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100000)
    INSERT INTO calls (id, fingerprint, state, created_at, host, heading, brief_outcome, fact_bytes)
      SELECT 'copy-' || i, fingerprint, state, created_at, host, heading, brief_outcome, fact_bytes FROM n, calls WHERE seq = 1;
    INSERT INTO requests SELECT seq, json FROM calls, requests WHERE call = 1 AND id LIKE 'copy-%';
    INSERT INTO outcomes SELECT seq, json FROM calls, outcomes WHERE call = 1 AND id LIKE 'copy-%';
    INSERT INTO facts (call, json) SELECT seq, json FROM calls, facts WHERE call = 1 AND id LIKE 'copy-%';`);
  database.close();
  const command = (words: string[]) => () => execa(process.execPath, [CLI, ...words, '--state-dir', stateDir]);
  const empty = () => execa(process.execPath, ['-e', '']);
  await compare({'node alone': empty, list: command(['list']), show: command(['show', 'copy-50000'])}, 15);
} finally {
  await Promise.all(bridges.map(bridge => bridge.close()));
  rmSync(stateDir, {recursive: true, force: true});
}
