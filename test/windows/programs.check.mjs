import assert from 'node:assert/strict';
import {copyFileSync, existsSync, mkdirSync, readFileSync, writeFileSync} from 'node:fs';
import {dirname, join} from 'node:path';
import {test} from 'node:test';
import {pathToFileURL} from 'node:url';
import {AGENT, isAlive, matches, runWords, site, writeShims} from './rig.mjs';

const NODE_FOLDER = dirname(process.execPath);

const AWKWARD = [
  ...['a & echo harm> harm', '" & echo harm> harm & "', '%PATH%', '!PATH!', '^', '', ' ', '*', 'é 日本 😀'],
  ...['two\nlines', 'ends\\', 'ends in two \\\\', 'a\\"b', 'a\\\\"b c', '\\\\server\\a b\\', '{"json": "a\\\\b"}'],
];

/** A folder on PATH, with a package whose script is the stand-in. */
function installed(home) {
  const folder = join(home, 'npm (x86) & more');
  const script = join(folder, 'node_modules/agent/cli.js');
  mkdirSync(dirname(script), {recursive: true});
  writeFileSync(script, `#!/usr/bin/env node\nimport(${JSON.stringify(pathToFileURL(AGENT))});`);
  return {folder, script};
}

const SHIMS = {
  npm: ({folder, script}) => writeShims(script, join(folder, 'agent')),
  pnpm: ({folder}) =>
    writeFileSync(
      join(folder, 'agent.CMD'),
      '@SETLOCAL\r\n@IF EXIST "%~dp0\\node.exe" (\r\n  "%~dp0\\node.exe"  "%~dp0\\node_modules\\agent\\cli.js" %*\r\n) ELSE (\r\n  node  "%~dp0\\node_modules\\agent\\cli.js" %*\r\n)\r\n',
    ),
  async Yarn({folder, script}) {
    await writeShims(script, join(folder, 'node_modules/.bin/agent'));
    writeFileSync(join(folder, 'agent.cmd'), '@"%~dp0\\node_modules\\.bin\\agent.cmd"   %*\r\n');
  },
};

for (const [manager, writeShim] of Object.entries(SHIMS)) {
  test(`behind a shim of ${manager}, every argument arrives as it was given`, async context => {
    const {bridge, request, home, cwd} = site(context);
    const place = installed(home);
    await writeShim(place);
    const agent = {bin: 'AGENT', args: AWKWARD, env: {PATH: `relative;"${place.folder}"`}};
    const outcome = await bridge(agent).run(request({ending: 'tell'}));
    matches(outcome, {ok: true});
    assert.deepEqual(JSON.parse(outcome.text).args, [...AWKWARD, 'app-server']);
    assert(!existsSync(join(cwd, 'harm')));
  });
}

test("a shim leads to a native program too, and npx's own to its script", async context => {
  const {bridge, request, home} = site(context);
  const {folder} = installed(home);
  copyFileSync(process.execPath, join(folder, 'node_modules/agent/native.exe'));
  await writeShims(join(folder, 'node_modules/agent/native.exe'), join(folder, 'native'));
  matches(await bridge({bin: join(folder, 'native'), args: [AGENT]}).run(request()), {ok: true});
  const viaNpx = await bridge({bin: join(NODE_FOLDER, 'npx.cmd'), args: ['--no-such', '-c']}).run(
    request({}, {timeoutMs: 60_000}),
  );
  matches(viaNpx, {error: {code: 'AGENT_EXITED', message: /app-server/}});
});

test('any other batch file is refused, and not run', async context => {
  const {bridge, request, home, cwd} = site(context);
  writeFileSync(join(home, 'wrapper.bat'), '@echo harm> harm\r\n@node agent.js %*\r\n');
  const outcome = await bridge({bin: 'wrapper', env: {PATH: home}}).run(request());
  matches(outcome, {
    error: {code: 'SPAWN_FAILED', message: /wrapper\.bat is a batch file.*Give the program that it starts/},
  });
  assert(!existsSync(join(cwd, 'harm')));
});

test('the working folder never supplies the program', async context => {
  const {json, cwd} = site(context);
  copyFileSync(process.execPath, join(cwd, 'codex.exe'));
  matches(await json(['run', 'codex', 'Hello'], {env: {PATH: `.;;${NODE_FOLDER}`}}), {
    error: {code: 'SPAWN_FAILED', message: /not found on PATH/},
  });
});

test('a variable is set or removed in either case, and an empty environment keeps what Windows needs', async context => {
  const {bridge, request} = site(context);
  const envOf = async agent =>
    Object.entries(JSON.parse((await bridge(agent).run(request({ending: 'tell'}))).text).env);
  const named = (env, name) => env.filter(([each]) => each.toUpperCase() === name).map(([, value]) => value);
  Object.assign(process.env, {Some_Name: 'old', Other_Name: 'secret'});
  const changed = await envOf({env: {SOME_NAME: 'né w', other_name: undefined}});
  assert.deepEqual([named(changed, 'SOME_NAME'), named(changed, 'OTHER_NAME')], [['né w'], []]);
  const scratch = await envOf({inheritEnv: false});
  assert.deepEqual([named(scratch, 'SYSTEMROOT'), named(scratch, 'SOME_NAME')], [[process.env.SystemRoot], []]);
});

test('a folder is the same in either case, with slashes, and by a relative path', async context => {
  const {json, cwd, home} = site(context);
  for (const given of [
    cwd.toUpperCase(),
    cwd.toLowerCase().replaceAll('\\', '/'),
    '.',
    `~\\${cwd.slice(home.length + 1)}`,
  ]) {
    const {text} = await json(runWords({ending: 'tell'}, '--cwd', given));
    assert.equal(JSON.parse(text).cwd, cwd);
  }
});

test('the config is read from AppData, as Notepad saves it', async context => {
  const {json, home} = site(context);
  const folder = join(home, 'Roaming/subagent-bridge');
  const {script} = installed(folder);
  const config = {agents: {codex: {bin: `.${script.slice(folder.length)}`}}};
  writeFileSync(join(folder, 'config.json'), `\uFEFF${JSON.stringify(config, null, 2).replaceAll('\n', '\r\n')}`);
  matches(await json(['run', 'codex', '{}']), {ok: true});
});

test('prepare and check run in cmd.exe as typed, and their strays are reaped', async context => {
  const {bridge, request, cwd} = site(context);
  const stray = `node -e "const p = child_process.spawn('node', ['-e', 'setTimeout(Date, 120000)'], {detached: true, stdio: 'ignore'}); p.unref(); fs.writeFileSync('pid', '' + p.pid)"`;
  const prepare = `echo ready> "a b.txt" && ${stray}`;
  const shared = bridge();
  const outcome = await shared.run(request({}, {prepare, checkPermissions: 'full', check: 'type "a b.txt"'}));
  const pid = Number(readFileSync(join(cwd, 'pid'), 'utf8'));
  matches(outcome, {ok: true, process: {range: 'empty', reaped: [{pid}]}});
  assert(!isAlive(pid));
  const failed = await shared.run(
    request({}, {prepare, cwd: cwd.toUpperCase(), checkPermissions: 'full', check: 'echo 2 tests failed && exit 1'}),
  );
  matches(failed, {ok: false, error: {code: 'CHECK_FAILED', message: /2 tests failed/}, process: {reaped: []}});
});

test('a check of two lines does not pass by its first', async context => {
  const {bridge, request} = site(context);
  matches(await bridge().run(request({}, {checkPermissions: 'full', check: 'echo fine\nexit 1'})), {
    ok: false,
    error: {message: /only the first line/},
  });
});

test('a rule of allow approves only what every shell reads alike', async context => {
  const commands = [
    'git log -n 1 "a b"',
    'git log \\;calc',
    "git log 'a & calc'",
    'git log "%X%"',
    "git log 'a’; calc; ‘'",
  ];
  const asker = {
    name: 'asker',
    supports: ['allow'],
    command: () => ({bin: process.execPath, args: ['-e', 'process.stdin.resume()']}),
    connect: ({approve, report}) => ({
      receive() {},
      async start() {
        const ask = command => approve({tool: 'shell', kind: 'shell', detail: command}, {command});
        report({type: 'started'});
        report({type: 'text', text: String(await Promise.all(commands.map(ask)))});
        report({type: 'completed'});
      },
    }),
  };
  const {bridge, request} = site(context);
  const asking = request({}, {provider: 'asker', permissions: 'workspace-write', allow: ['git log']});
  matches(await bridge({}, {providers: [asker]}).run(asking), {text: 'true,false,false,false,false'});
});
