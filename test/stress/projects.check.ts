// The test suites of published projects, as the check of a call with no flag. They are fetched from npm and from Debian.

import {cpSync, readdirSync} from 'node:fs';
import {join} from 'node:path';
import {expect, test} from 'vitest';
import {fromCondaForge} from '../../tools/other-versions.js';
import {scratchFolder} from '../rig/command.js';
import {standIn} from '../rig/stand-in.js';
import {FASTIFY_CORS, fetched} from './projects.js';

test.each([
  {
    ...FASTIFY_CORS,
    check: () => 'npm run test:unit',
    passed: /pass \d\d+/,
  },
  {
    name: 'tornado',
    fetch: `apt-get download python3-tornado; dpkg -x *.deb all; mv all/usr/lib/python3/dist-packages project`,
    check: () =>
      '/usr/bin/python3 -m tornado.test.runtests tornado.test.httpserver_test tornado.test.process_test tornado.test.netutil_test tornado.test.log_test',
    passed: /Ran \d{3} tests/,
  },
  {
    name: 'gorilla-mux',
    fetch: `apt-get download golang-github-gorilla-mux-dev; dpkg -x *.deb all; mv all/usr/share/gocode/src/github.com/gorilla/mux project`,
    check: () => `CGO_ENABLED=0 ${fromCondaForge('go-nocgo')}/bin/go test ./...`,
    passed: /^ok\s+github.com\/gorilla\/mux/m,
  },
])('$name passes', {timeout: 600_000}, async ({name, fetch, check, passed}) => {
  const [folder, cwd] = [fetched(name, fetch), scratchFolder()];
  cpSync(join(folder, 'project'), cwd, {recursive: true, verbatimSymlinks: true});
  expect(readdirSync(cwd)).not.toEqual([]);
  const outcome = await standIn('changes/shell').run({provider: 'codex', prompt: ':', cwd, check: check()});
  expect(outcome, outcome.check?.outputTail).toMatchObject({
    ok: true,
    check: {outputTail: expect.stringMatching(passed)},
    warnings: [],
  });
});
