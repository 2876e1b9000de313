// Each mount here is the test's own, in a namespace that it has made.
import {spawnSync} from 'node:child_process';
import {describe, expect, test} from 'vitest';
import {CLI} from '../rig/command.js';
import {repository, SHELL_AGENT} from '../workspace/repository.js';

const hasNamespaces = spawnSync('unshare', ['--map-root-user', '--mount', 'true']).status === 0;

/** Runs the script in a namespace, with the commands `bridge` and `agent ID SCRIPT`. Gives all its output. */
function inside(flags: string, script: string) {
  const {sh, stateDir} = repository('', ':');
  const start = `bridge() { SUBAGENT_BRIDGE_STATE_DIR=${stateDir} ${process.execPath} ${CLI} "$@" || echo "exit $?"; }
    agent() { id=$1; shift; bridge run codex "$@" ${SHELL_AGENT.join(' ')} --permissions full --id $id; }
    mkdir -m 700 ${stateDir}; STATE=${stateDir}`;
  return sh(`unshare ${flags} sh -e 2>&1 <<'END' || :\n${start}\n${script}\nEND`);
}

describe.runIf(hasNamespaces)('on a small disk', () => {
  const mounting = '--map-root-user --mount';

  test.each([
    [
      'first',
      'head -c 3M /dev/urandom > large',
      'echo a > a',
      /first snapshot failed: ENOSPC[\s\S]*first snapshot failed[\s\S]*exit 2/,
    ],
    [
      'second',
      ':',
      'head -c 3M /dev/urandom > large',
      /second snapshot failed: ENOSPC[\s\S]*undo did not finish[\s\S]*exit 1/,
    ],
  ])('a %s snapshot that does not fit costs a warning, and undo does nothing', (_, before, work, words) => {
    const output = inside(
      mounting,
      `mount -t tmpfs -o size=2m,mode=700 none $STATE; git init -q; ${before}; agent it '${work}' </dev/null; bridge undo it; ls`,
    );
    expect(output).toMatch(words);
    expect(output).toMatch(/^(?:no-snapshot: .*\n)?Done[\s\S]*\nlarge$/);
  });

  test('an apply that runs out of inodes half way changes nothing, and leaves no litter', () => {
    const output = inside(
      mounting,
      `mkdir disk; mount -t tmpfs -o nr_inodes=200 none disk; cd disk; git init -q --template=; echo a > a
      agent it 'echo b > a; for n in $(seq 60); do mkdir -p $n/deep; echo $n > $n/deep/file; done' --worktree </dev/null
      for n in $(seq 90); do touch .git/filler$n; done; bridge apply it; ls -A | xargs; cat a
      mount -o remount,nr_inodes=1000 .; bridge apply it >/dev/null; ls | wc -l`,
    );
    expect(output).toMatch(/apply did not finish: ENOSPC.*\nexit 1\n\.git a\na\n61$/);
  });

  test('prune frees a disk that patches and other files have filled, and the next call runs', () => {
    const output = inside(
      mounting,
      `mount -t tmpfs -o size=4m,mode=700 none $STATE; git init -q; agent one 'head -c 3M /dev/urandom > large' </dev/null; rm large
      cat /dev/zero > $STATE/filler 2>/dev/null || :; bridge prune --older-than 0; agent two 'echo a > a' </dev/null; bridge undo two`,
    );
    expect(output).toMatch(/^DoneDeleted 1 call\.\nDoneUndid the changes to 1 file/);
  });

  test('an undo that does not fit changes nothing, and works once there is room', () => {
    const output = inside(
      mounting,
      `mkdir disk; mount -t tmpfs -o size=2m none disk; cd disk; git init -q; echo a > a; head -c 1M /dev/urandom > large
      agent it 'echo b > a; rm large' </dev/null; head -c 1500K /dev/zero > filler; bridge undo it; ls -A | xargs; cat a; rm filler; bridge undo it; cat a`,
    );
    expect(output).toMatch(/undo did not finish: ENOSPC.*\nexit 1\n\.git a filler\nb\nUndid[\s\S]*\na$/);
  });
});

test.runIf(hasNamespaces)(
  'without the rights of root, a folder that cannot be read is never taken for empty, and a read-only one is removed',
  () => {
    const output = inside(
      '--map-user=1000 --map-group=1000',
      `git init -q; mkdir mine; echo a > mine/a; chmod 0 mine
    agent one 'chmod 755 mine; mkdir made; echo a > made/a; chmod 0 made' </dev/null; bridge undo one --force; cat mine/a; chmod 755 made
    agent two 'mkdir cache; echo a > cache/a; chmod -R a-w cache' --worktree </dev/null; bridge discard two; echo "left: $(ls $STATE/worktrees)"`,
    );
    expect(output).toMatch(/lacks the files of made\/:[\s\S]*\na\n[\s\S]*left: ?$/);
  },
);

test('an undo of 360 MiB takes under 500 MB of memory', async () => {
  const {run, node, sh} = repository('for n in 1 2 3 4 5 6; do head -c 60M /dev/urandom > $n; done');
  const before = sh('sha1sum *');
  const {id, warnings} = await run('for n in *; do echo >> $n; done', {teardownMs: 120_000});
  const peak = 'data:text/javascript,process.on("exit", () => console.error(process.resourceUsage().maxRSS))';
  const {exitCode, stderr} = await node(['--import', peak, CLI, 'undo', id]);
  expect([warnings, exitCode, sh('sha1sum *')]).toEqual([[], 0, before]);
  expect(Number(stderr) / 1000).toBeLessThan(500);
});
