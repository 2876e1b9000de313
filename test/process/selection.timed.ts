// The teardown has to reach its last step within its time, and each signal waits for a run of `ps`.
import {spawn} from 'node:child_process';
import {describe, expect, test} from 'vitest';
import {MARKER} from '../../src/process/marks.js';
import {endAfterTest, launch, pidsOf, script, sorted, TABLES} from '../rig/processes.js';

describe.each(TABLES)('with the $name table and signals off', ({name, table}) => {
  const kinds = ['child', 'unmarkedChild', 'unmarkedOrphan', 'daemon', 'oddName'];
  if (name === 'procfs') kinds.push('bareDaemon');

  test('every descendant is selected, and no bystander', async () => {
    const signalled = new Set();
    const recording = {...table(), signal: pid => signalled.add(pid)};
    const ours = await launch(recording, [script('parent'), ...kinds]);
    await launch(recording, [script('parent'), ...kinds]);
    const lookalikes = [
      spawn(process.execPath, ['-e', 'setTimeout(() => {}, 120000)', `${MARKER}=${ours.token}`]),
      spawn('sleep', ['120'], {env: {[MARKER]: `${ours.token}1`, [`NOT_${MARKER}`]: ours.token}}),
    ];
    endAfterTest(pidsOf(lookalikes));

    expect(pidsOf((await ours.child.range.look()).members)).toEqual(sorted(ours.pids));
    const finding = await ours.end(3000);

    expect(sorted([...signalled])).toEqual(sorted([-ours.pids[0], ...ours.pids]));
    expect(finding).toMatchObject({range: 'survivors', reaped: []});
    expect(pidsOf(finding.survivors)).toEqual(sorted(ours.pids));
  });
});
