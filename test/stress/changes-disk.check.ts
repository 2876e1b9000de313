// Each mount here is the test's own, in a namespace that it has made.
import {spawnSync} from 'node:child_process';
import {describe, expect, test} from 'vitest';
import {repository, SHELL_AGENT} from '../changes/repository.js';
import {CLI} from '../rig/command.js';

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
    expect(output).toMatch(/^Done[\s\S]*\nlarge$/);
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
