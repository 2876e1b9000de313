import {spawnSync} from 'node:child_process';
import {readdirSync, readFileSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import fc from 'fast-check';
import {expect, test} from 'vitest';
import {judge} from '../../src/request/allow.js';
import {cases, FUZZ_TIMEOUT} from '../fuzz/seed.js';
import {scratchFolder} from '../rig/command.js';

const under = (...allow: string[]) => ({cwd: '/work', permissions: 'workspace-write', allow});
const isAllowed = async (command: string | string[]) => (await judge({command}, under('npm test'))).isAllowed;
const inQuotes = (script: string) => `'${script.replaceAll("'", `'\\''`)}'`;

test.each([
  'npm test',
  '  npm   test\n',
  `"npm" 'te'st -- --grep 'a; b | $(c)' name=value src/*.ts ~/notes`,
  `/bin/bash -lc 'npm test -- "a b"'`,
  'zsh -c "npm test"',
  ['/usr/bin/sh', '-c', 'npm test'],
  ['npm', 'test', '&&', '$(text)'],
])('"npm test" approves %j', async command => expect(await isAllowed(command)).toBe(true));

test.each([
  ...['npm', 'npm testing', 'npm  run test', './npm test', 'npm tes?', 'sudo npm test', 'time npm test', '! npm test'],
  ...['npm test; a', 'npm test && a', 'npm test | a', 'npm test &', 'npm test\na', '(npm test)', '{ npm test; }'],
  ...['npm test > a', 'npm test 2>&1', 'npm test <<< a', '< a npm test', 'CI=1 npm test'],
  ...[
    'npm test $(a)',
    'npm test `a`',
    'npm test "$A"',
    'npm test <(a)',
    'npm test $((1))',
    'npm test *(e:a:)',
    'npm test $=a',
  ],
  ...["npm test 'open", 'npm test # note', 'npm test\r', 'npm te\\\nst', ''],
  ...["./bash -lc 'npm test'", "bash -lc 'npm test' > a", "bash -ic 'npm test'", "bash -lc 'npm test; a'"],
  ['npm test'],
])('"npm test" does not approve %j', async command => expect(await isAllowed(command)).toBe(false));

test.each([
  [{tool: 'mcp__docs__search'}, 'mcp__docs__search', undefined],
  [{tool: 'mcp__docs__search'}, 'mcp__docs__*', undefined],
  [{tool: 'mcp__docs2__search'}, 'mcp__docs__*', '--allow mcp__docs2__search'],
  [{tool: 'Bash', command: 'rm -rf a'}, 'Bash', '--allow rm'],
  [{command: "bash -lc 'npm run build --watch'"}, 'npm test', '--allow "npm run build"'],
  [{command: 'python3 -m pytest'}, 'a', '--allow "python3 -m pytest"'],
  [{command: 'node -e "a b"'}, 'a', '--permissions full'],
  [{command: 'a | b'}, 'a', '--permissions full'],
  [{grant: '--network'}, 'curl', '--network'],
])('%j under the rule %s needs %s', async (grounds, rule, grant) => {
  expect(await judge(grounds, under(rule))).toEqual({isAllowed: !grant, grant});
});

// Bash itself is the judge: it runs all that was approved, with programs that only note how they were called.
test('nothing but the named simple command is approved', FUZZ_TIMEOUT, async () => {
  const [bin, cwd] = [scratchFolder(), scratchFolder()];
  const log = join(bin, 'log');
  for (const name of ['npm', 'other'])
    writeFileSync(join(bin, name), `#!/bin/sh\necho "${name} $1 \${A-unset}" >> ${log}\n`, {mode: 0o755});
  const harmless = [' ', ' ', ' x', ' --', 'test', 'other', "'", '"', "' '", '\\', '\t', '=', '*', '~', ',', '-'];
  const syntax = [
    ...[';', '&', '&&', '||', '|', '\n', '\\\n', '#', '!', '(', ')', '{', '}', '[', ']', '$', '`', '\r', '\u00a0'],
    ...[
      '$(other)',
      '`other`',
      '<(other)',
      '$[1]',
      '$((A=1))',
      `$\{A:=1}`,
      "$'\\x3b'",
      '$"a"',
      'A=1 ',
      '>a',
      '<<E',
      '2>&1',
    ],
  ];
  const piece = fc.oneof({weight: 2, arbitrary: fc.constantFrom(...harmless)}, fc.constantFrom(...syntax));
  const noise = (maxLength: number) => fc.array(piece, {maxLength}).map(pieces => pieces.join(''));
  const mostlyNone = fc.oneof({weight: 4, arbitrary: fc.constant('')}, noise(2));
  const wrap = fc.constantFrom(
    script => script,
    script => `/bin/bash -c ${inQuotes(script)}`,
    script => `/bin/bash -c "${script}"`,
  );
  const verdicts = {approved: 0, refused: 0};
  const property = fc.asyncProperty(mostlyNone, noise(6), wrap, mostlyNone, async (before, after, wrapped, last) => {
    const command = wrapped(`${before}npm test ${after}`) + last;
    const isApproved = await isAllowed(command);
    verdicts[isApproved ? 'approved' : 'refused']++;
    if (!isApproved) return;
    writeFileSync(log, '');
    // The pipes stay open until a command in the background has ended too.
    const {stderr} = spawnSync('/bin/bash', ['-c', command], {
      cwd,
      env: {PATH: bin, HOME: cwd},
      stdio: ['ignore', 'pipe', 'pipe'],
      encoding: 'utf8',
    });
    expect([readFileSync(log, 'utf8'), stderr, readdirSync(cwd)], command).toEqual(['npm test unset\n', '', []]);
  });
  await fc.assert(property, cases(1000));
  expect(Math.min(verdicts.approved, verdicts.refused)).toBeGreaterThan(100);
});
