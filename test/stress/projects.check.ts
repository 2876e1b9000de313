// The test suites of published projects, as the check of a call with no flag. Each is fetched from its language's registry.
import {cpSync, readdirSync} from 'node:fs';
import {join} from 'node:path';
import {execaSync} from 'execa';
import {expect, test} from 'vitest';
import {kept} from '../../tools/other-versions.js';
import {scratchFolder} from '../rig/command.js';
import {standIn} from '../rig/stand-in.js';

const fetched = (name: string, script: string) =>
  kept(name, cwd => void execaSync('sh', ['-ec', script], {cwd, stdio: ['ignore', 2, 2]}));

test.each([
  {
    name: 'fastify-cors-11.0.1',
    fetch: 'npm pack -s @fastify/cors@11.0.1; tar xzf *.tgz; mv package project; cd project; npm i --no-audit',
    check: () => 'npm run test:unit',
    passed: /pass \d\d+/,
  },
  {
    name: 'werkzeug-3.1.3',
    fetch: `python3 -m venv env; env/bin/pip -q install 'pytest<9' pytest-timeout markupsafe watchdog cryptography ephemeral-port-reserve
      env/bin/pip -q download --no-deps --no-binary werkzeug werkzeug==3.1.3; tar xzf *.tar.gz; mv werkzeug-3.1.3 project
      env/bin/pip -q install ./project`,
    check: (folder: string) => `${folder}/env/bin/pytest -q`,
    passed: /\d{3} passed/,
  },
  {
    name: 'tempfile-3.14.0',
    fetch: `cargo init -q --name own --vcs none own; cd own; cargo add -q tempfile@=3.14.0; cargo vendor -q; mv vendor/tempfile ../project
      cd ../project; cargo fetch -q`,
    check: () => 'cargo test',
    passed: /test result: ok\. \d+ passed/,
  },
])('$name passes', {timeout: 600_000}, async ({name, fetch, check, passed}) => {
  const [folder, cwd] = [fetched(name, fetch), scratchFolder()];
  cpSync(join(folder, 'project'), cwd, {recursive: true, verbatimSymlinks: true});
  expect(readdirSync(cwd)).not.toEqual([]);
  const outcome = await standIn('changes/shell').run({provider: 'codex', prompt: ':', cwd, check: check(folder)});
  expect(outcome, outcome.check?.outputTail).toMatchObject({
    ok: true,
    check: {outputTail: expect.stringMatching(passed)},
    warnings: [],
  });
});
