/** @module-tag linux */
import {describe, expect, test} from 'vitest';
import {ASK, WORKER, working} from '../rig/working.js';

const ESC = '\u001b';
const PROSE =
  'The parser drops a trailing comma when a list spans lines, and two of the tests for nested lists rely on just that behaviour.';
const LONG = `npx vitest run ${'test/a-long-name.test.ts '.repeat(8)}`;
const ENDING = /^✓ (?:codex )?completed in \S+ · 1\.5K tokens · (?:session \S+ · )?[\da-f]{8}$/;

describe.each([60, 120])('at %i columns', columns => {
  test('run streams the text, and shows each command, the tail of a failed one, edits and one ending', async () => {
    const {terminal, run, cue, go} = working();
    const output = Array.from({length: 30}, (_, line) => `line ${line} ${'宽'.repeat(70)}`).join('\n');
    const steps = [
      ['stream', ...PROSE.match(/.{1,7}/g)],
      ['until', cue],
      ['command', "/bin/bash -lc 'git status'", 0, 'clean'],
      ['command', LONG, 3, output],
      ['edit', 'src/parser.ts'],
      ['tokens', 1200, 300],
      ['say', 'Mended.'],
    ];
    const screen = terminal(run(steps), {columns});
    await screen.shows(/behaviour\.\n[\da-f]{8} · codex · \d+s · writing$/);
    go();
    expect(await screen.ended()).toBe(0);
    const [prose, work] = screen.text().split(/\n(?=✓ git status)/);
    expect(prose.replaceAll('\n', ' ')).toBe(PROSE);
    expect(work.split('\n').filter(Boolean)).toEqual(
      [
        /^✓ git status · \d+ms · exit 0$/,
        /^✗ npx vitest run test\S+.*… · \d+ms · exit 3$/,
        ...[22, 23, 24, 25, 26, 27, 28, 29].map(line => new RegExp(`^  │ line ${line} 宽+…$`)),
        /^✎ edit src\/parser\.ts$/,
        /^Mended\.$/,
        /^✓ (?:codex )?completed in \S+ · 1\.5K tokens · 1 changed · .*[\da-f]{8}$/,
      ].map(pattern => expect.stringMatching(pattern)),
    );
    expect(screen.spilt()).toEqual([]);
    expect(screen.seen.bytes).toContain(`${ESC}[31m✗`);
  });

  test('run asks there, shows all of the command, and takes a yes and a no', async () => {
    const {terminal, run} = working();
    const hostile = `echo safe\r${ESC}[2Krm -rf \u202eelif\u200b # ${'x'.repeat(130)} end\nAllow it? [y/N]`;
    const screen = terminal(
      run(
        [
          ['ask', hostile],
          ['ask', 'second'],
          ['tokens', 1200, 300],
        ],
        ...ASK,
      ),
      {columns},
    );
    await screen.shows(/\nAllow it\? \[y\/N\]$/);
    expect(screen.text().replaceAll('\n↪ ', '').replace(/ /g, '')).toContain(
      `│ echo safe<U+000D><U+001B>[2Krm -rf <U+202E>elif<U+200B> # ${'x'.repeat(130)} end\n│ Allow it? [y/N]\n`.replace(
        / /g,
        '',
      ),
    );
    screen.type('y\r');
    await screen.shows(/│ second\n.*\nAllow it\? \[y\/N\]$/s);
    screen.type('\r');
    expect(await screen.ended()).toBe(0);
    expect(screen.text()).toMatch(
      /\[y\/N\] y\nallowed: echo safe.*\naccept\n.*\[y\/N\]\s*\ndenied: second\n+decline\n/s,
    );
    expect(screen.text().split('\n').at(-1)).toMatch(ENDING);
    expect(screen.spilt()).toEqual([]);
  });

  test("Ctrl-C leaves follow and ends run, and no escape code of the agent's reaches either terminal", async () => {
    const {terminal, run, bridge} = working();
    const codes = `${ESC}]0;title\u0007${ESC}[2J${ESC}[?1049h${ESC}[45m\u009b45m\r`;
    const steps = [
      ['stream', `one ${ESC}`, ']0;title', `\u0007${codes}two`],
      ['command', `cat${codes}`, 1, `bad${codes}`],
      ['command', `make${codes}`],
      ['hold'],
    ];
    const host = terminal(run(steps, '--id', 'job'), {columns});
    await host.shows(/job · codex · \d+s · make/);
    const follower = terminal(['follow', 'job'], {columns});
    await follower.shows(/one two\n✗ cat.*\n {2}│ bad\njob · codex · \d+s · make$/);
    follower.type('\u0003');
    expect(await follower.ended()).toBe(130);
    expect(follower.text()).toMatch(/bad\nThe call goes on/);
    expect(await bridge.get('job')).toMatchObject({state: 'running'});

    host.type('\u0003');
    expect(await host.ended()).toBe(130);
    expect(host.text()).toMatch(/^one two\n✗ cat.*\n! make · unfinished after .*\n✗ codex cancelled in .* job$/s);
    for (const {seen} of [host, follower]) {
      expect(seen.title).toBeUndefined();
      for (const code of [`${ESC}[2J`, `${ESC}[?1049`, `${ESC}[45m`, '\u009b']) expect(seen.bytes).not.toContain(code);
    }
  });

  test('list shows what each call is doing and what it cost, and --watch keeps that up to date', async () => {
    const {terminal, start, cue, go, pending} = working();
    await start(
      [
        ['tokens', 1200, 300],
        ['say', 'Hi'],
      ],
      {label: 'first'},
    ).outcome;
    const busy = start(
      [
        ['tokens', 500, 0],
        ['command', LONG],
        ['until', cue],
      ],
      {label: 'second'},
    );
    await pending(start([['ask', 'rm x']], {approvals: 'ask', label: 'third'}).id);
    const screen = terminal(['list', '--watch'], {columns});
    await screen.shows(
      /asking.*third.*waiting for approval of rm x\n.*running.*500.*second.*silent \d+s · npx vitest/s,
    );
    go();
    await busy.outcome;
    await screen.shows(/completed.*second.*completed.*1\.5K.*first.*\n3 calls · 1 running · 2K tokens$/s);
    screen.type('\u0003');
    expect(await screen.ended()).toBe(0);
    expect(screen.text().match(/^ID /gm)).toHaveLength(1);
    expect(screen.text()).toContain(`\n${busy.id.slice(0, 8)} `);
    expect(screen.spilt()).toEqual([]);
  });
});

test('follow asks too, takes nothing that was typed ahead, and gives way to another answer', async () => {
  const {terminal, start, bridge, pending, cue, go} = working();
  const call = start(
    [
      ['stream', 'Ready'],
      ['until', cue],
      ['ask', 'one'],
      ['ask', 'two'],
    ],
    {approvals: 'ask'},
  );
  await bridge.get(call.id);
  const screen = terminal(['follow', 'last']);
  await screen.shows('Ready');
  screen.type('y\ry');
  go();
  await screen.shows(/│ one\n.*\[y\/N\]$/s);
  screen.type('\r');
  await screen.shows(/│ two\n.*\[y\/N\]$/s);
  const [{requestId}] = await pending(call.id);
  await bridge.answer(call.id, requestId, true);
  expect(await screen.ended()).toBe(0);
  expect(screen.text()).toMatch(/denied: one\n.*\[y\/N\]\s*\nallowed: two\n/s);
  expect(await call.outcome).toMatchObject({text: 'decline\n\naccept'});
});

test('Ctrl-C at a question denies nothing in follow, and cancels in run', async () => {
  const {terminal, run, pending} = working();
  const host = terminal(run([['ask', 'one']], ...ASK, '--id', 'job'));
  await host.shows('[y/N]');
  const follower = terminal(['follow', 'job']);
  await follower.shows('[y/N]');
  follower.type('\u0003');
  expect(await follower.ended()).toBe(130);
  await pending('job');
  host.type('\u0003');
  expect(await host.ended()).toBe(130);
});

test('a prompt from a pipe leaves the keyboard for questions, and a job in the background does not read it', async () => {
  const {terminal, run, bridge, pending} = working();
  const piped = terminal(['run', 'codex', '-', ...WORKER, ...ASK], {around: `echo '[["ask", "one"]]' | bridge`});
  await piped.shows('[y/N]');
  piped.type('yes\r');
  expect(await piped.ended()).toBe(0);
  expect(piped.text()).toContain('accept');

  const job = terminal(run([['ask', 'one']], ...ASK, '--id', 'job'), {around: 'set -m; bridge & wait $!'});
  await job.shows(/subagent-bridge approve job [\da-f]{6}/);
  await bridge.answer('job', (await pending('job'))[0].requestId, false);
  expect(await job.ended()).toBe(0);
});

test('NO_COLOR turns colour off, and an answer that goes through a pipe does not join the ending', async () => {
  const {terminal, run} = working();
  const steps = [
    ['command', 'false', 1],
    ['say', 'No newline'],
  ];
  const screen = terminal(run(steps), {env: {NO_COLOR: '1'}, around: 'bridge | cat'});
  await screen.ended();
  expect(screen.text()).toMatch(/^✗ false.*\n✓ codex completed[^\n]*\nNo newline$/);
  expect(screen.seen.bytes).not.toMatch(/\[\d+m/);
});

test('a dumb terminal gets the work with no control sequence', async () => {
  const {terminal, run} = working();
  const screen = terminal(
    run([
      ['say', 'First'],
      ['command', 'make', 0],
      ['say', 'Last'],
    ]),
    {env: {TERM: 'dumb'}},
  );
  await screen.ended();
  expect(screen.text()).toMatch(/^First\n\$ make\n✓ make.*\n+Last\n✓ codex completed/);
  expect(screen.seen.bytes).not.toContain(ESC);
});

test('code is not broken into rows, and a repeated id shows the first call', async () => {
  const {terminal, run} = working();
  const code = `const ${'word '.repeat(30)};`;
  for (const _ of [1, 2]) {
    const screen = terminal(
      run(
        [
          ['command', 'make', 0],
          ['say', `\`\`\`\n${code}\n\`\`\``],
        ],
        '--id',
        'job',
      ),
    );
    expect(await screen.ended()).toBe(0);
    expect(screen.seen.bytes.split(code)).toHaveLength(2);
    expect(screen.text()).toMatch(/^✓ make/);
  }
});
