import {mkdirSync, rmSync, symlinkSync, writeFileSync} from 'node:fs';
import {dirname, join} from 'node:path';
import fc from 'fast-check';
import {expect, test} from 'vitest';
import {openFiles} from '../../src/changes/index.js';
import {createSystem} from '../../src/process/system.js';
import {cases, FUZZ_TIMEOUT} from '../fuzz/seed.js';
import {repository, treeOf} from './repository.js';

// Few names, so that edits meet, and a file often takes the place of a folder.
const name = fc.constantFrom('a', 'b', 'é "c"\n');
const path = fc.array(name, {minLength: 1, maxLength: 3}).map(names => names.join('/'));
const bytes = fc
  .array(fc.constantFrom('1\n', '2\n', '3\r\n', 'é', '\xff', '\0'), {maxLength: 6})
  .map(parts => Buffer.from(parts.join(''), 'latin1'));
const edit = fc.record({path, bytes, kind: fc.constantFrom('file', 'file', 'executable', 'link', 'none')});
const edits = fc.array(edit, {maxLength: 5});

function carryOut(root: string, steps) {
  for (const {path, bytes, kind} of steps) {
    const tree = treeOf(root);
    const inTheWay = path
      .split('/')
      .map((_, index, names) => names.slice(0, index + 1).join('/'))
      .find(each => Buffer.from(`/${each}`).toString('latin1') in tree);
    rmSync(join(root, inTheWay ?? path), {recursive: true, force: true});
    if (kind === 'none') continue;
    mkdirSync(dirname(join(root, path)), {recursive: true});
    if (kind === 'link') symlinkSync(`../${bytes.length}`, join(root, path));
    else writeFileSync(join(root, path), bytes, {mode: kind === 'executable' ? 0o755 : 0o644});
  }
}

/** Git knows no empty folder. */
const filesOf = (root: string) => Object.entries(treeOf(root)).filter(([each]) => !each.endsWith('/'));

test(
  'for any starting tree and any edits, undo restores it, and apply and git apply repeat them',
  FUZZ_TIMEOUT,
  async () => {
    const {cwd, home, stateDir, sh} = repository('', ':');
    const {platform, clock} = createSystem();
    const {ledger, review} = openFiles(stateDir, platform, clock, () => undefined);
    const counts = [];
    const property = fc.asyncProperty(
      edits,
      edits,
      edits,
      edits,
      fc.boolean(),
      async (committed, staged, unstaged, agents, converts) => {
        const id = String(counts.length);
        const root = join(cwd, id);
        counts.push(0);
        sh(`git init -q ${id}; git -C ${id} config core.autocrlf ${converts}`);
        for (const [steps, then] of [
          [committed, 'commit || :'],
          [staged, 'git add -A'],
          [unstaged, ':'],
        ]) {
          carryOut(root, steps);
          sh(then, root);
        }
        const before = filesOf(root);
        await ledger.begin(id, root, false);
        carryOut(root, agents);
        const after = filesOf(root);
        const {changes, warnings} = await ledger.close(id, {hasRun: true});
        counts[id] = changes.files.length;
        expect(warnings).toEqual([]);
        for (const [direction, expected] of [
          ['undo', before],
          ['apply', after],
          ['undo', before],
        ]) {
          expect(await review[direction](id, '', {})).toMatchObject({ok: true, files: {length: counts[id]}});
          expect(filesOf(root)).toEqual(expected);
        }
        writeFileSync(join(home, 'patch'), (await review.diff(id, '')).patch);
        if (counts[id] > 0) sh(`git -c core.autocrlf=false apply ${home}/patch`, root);
        expect(filesOf(root)).toEqual(after);
      },
    );
    await fc.assert(property, cases(40));
    expect(Math.max(...counts)).toBeGreaterThan(3);
  },
);
