import {expect, test} from 'vitest';
import {project} from './rig.js';

const MONOREPO = `printf 'node_modules\\n.venv\\n' > .gitignore; mkdir -p node_modules/dep node_modules/.bin lib/node_modules/inner
  echo original | tee lib/index.js lib/node_modules/inner/x > node_modules/dep/index.js; commit
  ln -s ../lib node_modules/relative; ln -s "$PWD/lib" node_modules/absolute; ln -s ../dep/index.js node_modules/.bin/dep`;

test("a copy has each node_modules as its own, and its links lead to the copy's code", async () => {
  const {play, run, sh} = project(MONOREPO);
  play({
    codex: `echo changed | tee lib/index.js lib/node_modules/inner/x > node_modules/dep/index.js
            cat node_modules/relative/index.js node_modules/absolute/index.js node_modules/.bin/dep`,
  });
  expect(await run({worktree: true})).toMatchObject({
    text: 'changed\nchanged\nchanged',
    changes: {files: [{path: 'lib/index.js'}]},
    warnings: [],
  });
  expect(sh('cat lib/index.js lib/node_modules/inner/x node_modules/dep/index.js')).toBe(
    'original\noriginal\noriginal',
  );
});

test('with prepare it has none', async () => {
  const {run} = project(MONOREPO);
  expect(await run({worktree: true, prepare: 'true', check: 'test ! -e node_modules'})).toMatchObject({ok: true});
});

test('a failed check names --prepare only where the copy lacks an ignored folder', async () => {
  const {run, sh} = project(MONOREPO);
  const failure = async () => (await run({worktree: true, check: 'false'})).error.message;
  expect(await failure()).not.toContain('--prepare');
  sh('mkdir .venv; touch .venv/python');
  expect(await failure()).toMatch(/lacks your ignored \.venv\/.*--prepare/);
});
