// Adds the packed plugin to the real `dsh` command, and has a headless task delegate to the real Codex.
// It needs the registry, so it is not among the quick tests. Pass a folder to keep the install of dsh for the next run.
import assert from 'node:assert/strict';
import {existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync} from 'node:fs';
import {createRequire} from 'node:module';
import {tmpdir} from 'node:os';
import {delimiter, join, resolve} from 'node:path';
import {setTimeout as sleep} from 'node:timers/promises';
import {execa, type Options} from 'execa';
import {startScriptedModel} from '../../src/testing/index.js';
import {checkWebLoop, type Dsh} from './dsh-web.js';

const CORDIS_PLUGINS = 'hmr@1.0.16 include@1.0.6 loader@1.0.2 timer@1.1.3 group@1.0.1';
const PEERS = `anonymous-user-id atomic-write bash-local code-runtime compaction fs invariants output-retention sandbox
  scope session-telemetry session-title-llm shell spill subagent-in-process-driver timeout workflow`;
const DSH = [
  'pnpm@10',
  '@deepseek-ai/dsh@0.1.0-rc.8',
  '@deepseek-ai/cordis@4.0.1',
  ...CORDIS_PLUGINS.split(' ').map(name => `@deepseek-ai/cordis-plugin-${name}`),
  ...PEERS.split(/\s+/).map(name => `@deepseek-ai/dsh-${name}@0.1.0-rc.8`),
];

const OWN_AGENTS = ['codex', 'claude-code'];
const OWN_BUNDLES = ['sdk-protocol', ...OWN_AGENTS.map(name => `subagent-${name}`)].map(
  name => `@deepseek-ai/dsh-${name}@0.0.1-rc.1`,
);

/** dsh loads its entries all at once. This plugin loads those of its config one after another. */
const IN_ORDER = `export async function apply(ctx, entries) {
  for (const {name, config} of entries) await ctx.plugin(await import(name), config);
}`;

/** Returns the folder of the installed programs. */
async function install(cwd: string, name: string, args: string[]): Promise<string> {
  const bin = join(cwd, 'node_modules/.bin');
  if (existsSync(join(cwd, 'node_modules', name))) return bin;
  mkdirSync(cwd, {recursive: true});
  writeFileSync(join(cwd, 'package.json'), '{"private": true}');
  await execa('npm', ['install', '--no-audit', '--save-exact', ...args], {cwd});
  return bin;
}

const scratch = mkdtempSync(join(tmpdir(), 'bridge-dsh-'));
const installs = resolve(process.argv[2] ?? scratch);
const model = await startScriptedModel();
let doomed: Dsh | undefined;
try {
  const nodeBin = await install(join(installs, 'node'), 'node', ['node@22']);
  const dshBin = await install(join(installs, 'dsh'), '@deepseek-ai/dsh', [
    '--legacy-peer-deps',
    '--ignore-scripts',
    ...DSH,
  ]);
  // Below dsh's folder, where they find their peers.
  const bundles = join(installs, 'dsh/bundles');
  await install(bundles, '@deepseek-ai/dsh-subagent-codex', [
    '--legacy-peer-deps',
    '--ignore-scripts',
    '--omit=optional',
    ...OWN_BUNDLES,
  ]);
  const packed = await execa('npm', ['pack', '--silent', '--pack-destination', scratch]);

  const write = (folder: string, name: string, content: unknown): void => {
    mkdirSync(join(model.home, folder), {recursive: true});
    writeFileSync(join(model.home, folder, name), JSON.stringify(content));
  };
  write('.config/subagent-bridge', 'config.json', {agents: {codex: {bin: resolve('node_modules/.bin/codex')}}});
  const env = {
    ...model.env,
    PATH: [nodeBin, dshBin, resolve('node_modules/.bin'), model.env.PATH].join(delimiter),
    DSH_HOME: join(model.home, '.dsh'),
    DSH_TELEMETRY_DISABLED: '1',
    DEEPSEEK_API_KEY: 'not-a-key',
    DEEPSEEK_BASE_URL: model.url,
  };
  const options = {cwd: scratch, env, extendEnv: false, stdin: 'ignore', timeout: 180_000} as const;
  const dsh = (args: string[], more?: Options): Dsh => execa(join(dshBin, 'dsh'), args, {...options, ...more}) as Dsh;
  const callTool = (tool: string, input: object, more?: Options): Dsh =>
    dsh(['--profile', 'headless', `TOOL ${tool} ${JSON.stringify(input)}`], more);
  const delegate = (prompt: string, more?: Options): Dsh => callTool('subagent_codex', {prompt}, more);
  const inProfile = (...args: string[]): string[] => ['plugin', '--profile', 'headless', ...args];
  const bridge = async (...args: string[]): Promise<string> =>
    (await dsh(inProfile('exec', 'subagent-bridge', ...args), {reject: false})).stdout;

  // Only the install sees the user's environment, for the registry's settings.
  const tarball = join(scratch, packed.stdout.split('\n').at(-1) ?? '');
  for (const profile of ['web', 'headless'])
    await dsh(['plugin', '--profile', profile, 'add', tarball], {
      env: {PATH: env.PATH, DSH_HOME: env.DSH_HOME},
      extendEnv: true,
    });

  write('.dsh/profiles/web', 'cordis.patch.yml', [
    {id: 'subagent-bridge', config: {permissions: 'workspace-write', check: 'test -e a'}},
  ]);
  const serve = (): Dsh => dsh(['web', '--no-open', '--host', '127.0.0.1', '--port', '0'], {reject: false});
  await checkWebLoop(serve, model, join(model.home, 'web-project'));
  console.log('in dsh web, work, review and fix stayed in one copy across a restart, and were applied whole');

  write('.dsh/profiles/headless', 'cordis.patch.yml', [{id: 'subagent-bridge', config: {permissions: 'full'}}]);

  assert.match((await delegate('SAY forty-two')).stdout, /ok, call id: .*\n\nforty-two/s);
  console.log("a headless task got Codex's answer");
  assert.match((await delegate('RUN touch made; echo "[$DEEPSEEK_BASE_URL]"')).stdout, /\[\]/);
  assert.ok(existsSync(join(scratch, 'made')));
  console.log("the profile's config applied, and Codex had none of dsh's variables");

  doomed = delegate('HOLD Half an answer', {reject: false});
  await Promise.race([
    model.waitForRequest(({api, userMessages}) => api === 'responses' && userMessages.includes('HOLD Half an answer')),
    doomed.then(({stderr}) => assert.fail(`dsh ended early: ${stderr}`)),
  ]);
  const [id = ''] = (await bridge('list')).match(/[\da-f]{8}-[\da-f-]{27}/) ?? [];
  // Nothing outside the host tells when streamed text has reached the journal.
  await sleep(1000);
  doomed.kill('SIGKILL');
  await doomed;
  assert.match(await bridge('show', id, '--json'), /^(?=.*HOST_LOST)(?=.*Half an answer)/s);
  console.log('after dsh was killed, the journal gave the text so far');

  write('.dsh/profiles/headless', 'cordis.patch.yml', [
    {id: 'subagent-bridge', config: {permissions: 'full', detach: true}},
  ]);
  for (const signal of ['SIGKILL', 'SIGTERM'] as const) {
    const [began, cue] = [join(scratch, `${signal}-began`), join(scratch, `${signal}-cue`)];
    const task = `touch ${began}; until [ -e ${cue} ]; do sleep 0.1; done; echo "finished-$((6 * 7))[$DEEPSEEK_BASE_URL]"`;
    doomed = delegate(`TOOL exec_command ${JSON.stringify({cmd: task, yield_time_ms: 30_000})}`, {reject: false});
    const isOver = doomed.then(() => true);
    while (!existsSync(began)) assert.ok(!(await Promise.race([isOver, sleep(100)])), 'dsh ended early');
    doomed.kill(signal);
    await doomed;
    const [, running = ''] =
      /([\da-f-]{36}): codex, .* running/.exec((await callTool('subagent_list', {})).stdout) ?? [];
    writeFileSync(cue, '');
    assert.match((await callTool('subagent_wait', {id: running})).stdout, /call id: .*finished-42\[\]/s);
    console.log(`with detach, dsh got ${signal} in mid-call, was started again, and got the finished answer`);
  }

  const moduleIn = (folder: string, name: string): string => createRequire(join(folder, 'package.json')).resolve(name);
  const theirs = OWN_AGENTS.flatMap(provider => [
    {name: moduleIn(bundles, `@deepseek-ai/dsh-subagent-${provider}`), config: {env: model.env}},
    {
      name: moduleIn(bundles, '@deepseek-ai/dsh-tool-subagent'),
      config: {provider, toolName: `subagent_${provider.replace('-', '_')}`, maxDepth: 'provider-managed'},
    },
  ]);
  const ours = {name: moduleIn(join(env.DSH_HOME, 'profiles/headless'), 'subagent-bridge/dsh')};
  writeFileSync(join(scratch, 'in-order.mjs'), IN_ORDER);
  const inOrder = (config: object[]): object[] => [
    {id: 'subagent-bridge', disabled: true},
    {
      insert: [
        {
          id: 'in-order',
          name: join(scratch, 'in-order.mjs'),
          inject: ['tools', 'subagents', 'subprocess', 'systemPrompt'],
          config,
        },
      ],
    },
  ];
  const patches = {
    'together with': [{insert: theirs.map((entry, index) => ({id: `theirs-${index}`, ...entry}))}],
    before: inOrder([ours, ...theirs]),
    after: inOrder([...theirs, ours]),
  };
  for (const [order, patch] of Object.entries(patches)) {
    write('.dsh/profiles/headless', 'cordis.patch.yml', patch);
    const task = {description: 'task', prompt: 'SAY forty-two'};
    assert.match((await callTool('subagent_bridge_codex', task)).stdout, /ok, call id: .*\n\nforty-two/s);
    const tools = model.requests.findLast(request => request.api === 'chat' && request.tools.length > 0)?.tools ?? [];
    for (const name of ['subagent_claude_code', 'subagent_bridge_claude_code']) assert.ok(tools.includes(name), name);
    assert.equal((await callTool('subagent_codex', task)).stdout.trim(), 'forty-two');
    console.log(`loaded ${order} dsh's own Codex and Claude Code providers, both Codex tools answered`);
  }
} finally {
  doomed?.kill('SIGKILL');
  await model.close();
  rmSync(scratch, {recursive: true, force: true});
}
