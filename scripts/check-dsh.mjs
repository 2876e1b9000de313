// Adds the packed plugin to the real `dsh` command, and has a headless task delegate to the real Codex.
// It needs the registry, so it is not among the quick tests. Pass a folder to keep the install of dsh for the next run.
import assert from 'node:assert/strict';
import {existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {delimiter, join, resolve} from 'node:path';
import {setTimeout as sleep} from 'node:timers/promises';
import {execa} from 'execa';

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

/** Returns the folder of the installed programs. */
async function install(cwd, program, args) {
  const bin = join(cwd, 'node_modules/.bin');
  if (existsSync(join(bin, program))) return bin;
  mkdirSync(cwd, {recursive: true});
  writeFileSync(join(cwd, 'package.json'), '{"private": true}');
  await execa('npm', ['install', '--no-audit', '--save-exact', ...args], {cwd});
  return bin;
}

const scratch = mkdtempSync(join(tmpdir(), 'bridge-dsh-'));
const installs = resolve(process.argv[2] ?? scratch);
let model;
let doomed;
try {
  const nodeBin = await install(join(installs, 'node'), 'node', ['node@22']);
  const dshBin = await install(join(installs, 'dsh'), 'dsh', ['--legacy-peer-deps', '--ignore-scripts', ...DSH]);
  const packed = await execa('npm', ['pack', '--silent', '--pack-destination', scratch]);
  const {startScriptedModel} = await import('../dist/src/testing/index.js');
  model = await startScriptedModel();

  const write = (folder, name, content) => {
    mkdirSync(join(model.home, folder), {recursive: true});
    writeFileSync(join(model.home, folder, name), JSON.stringify(content));
  };
  write('.config/subagent-bridge', 'config.json', {agents: {codex: {bin: resolve('node_modules/.bin/codex')}}});
  const env = {
    ...model.env,
    PATH: [nodeBin, dshBin, model.env.PATH].join(delimiter),
    DSH_HOME: join(model.home, '.dsh'),
    DSH_TELEMETRY_DISABLED: '1',
    DEEPSEEK_API_KEY: 'not-a-key',
    DEEPSEEK_BASE_URL: model.url,
  };
  const options = {cwd: scratch, env, extendEnv: false, stdin: 'ignore', timeout: 180_000};
  const dsh = (args, more) => execa(join(dshBin, 'dsh'), args, {...options, ...more});
  const delegate = (prompt, more) =>
    dsh(['--profile', 'headless', `TOOL subagent_codex ${JSON.stringify({prompt})}`], more);
  const inProfile = (...args) => ['plugin', '--profile', 'headless', ...args];
  const bridge = async (...args) => (await dsh(inProfile('exec', 'subagent-bridge', ...args), {reject: false})).stdout;

  // Only the install sees the user's environment, for the registry's settings.
  const tarball = join(scratch, packed.stdout.split('\n').at(-1));
  await dsh(inProfile('add', tarball), {env: {PATH: env.PATH, DSH_HOME: env.DSH_HOME}, extendEnv: true});
  write('.dsh/profiles/headless', 'cordis.patch.yml', [{id: 'subagent-bridge', config: {permissions: 'full'}}]);

  assert.match((await delegate('SAY forty-two')).stdout, /forty-two\s+call id: /);
  console.log("a headless task got Codex's answer");
  assert.match((await delegate('RUN touch made; echo "[$DEEPSEEK_BASE_URL]"')).stdout, /\[\]/);
  assert.ok(existsSync(join(scratch, 'made')));
  console.log("the profile's config applied, and Codex had none of dsh's variables");

  doomed = delegate('HOLD Half an answer', {reject: false});
  await Promise.race([
    model.waitForRequest(({api, userMessages}) => api === 'responses' && userMessages.includes('HOLD Half an answer')),
    doomed.then(({stderr}) => assert.fail(`dsh ended early: ${stderr}`)),
  ]);
  const [id] = (await bridge('list')).match(/[\da-f]{8}-[\da-f-]{27}/);
  // Nothing outside the host tells when streamed text has reached the journal.
  await sleep(1000);
  doomed.kill('SIGKILL');
  await doomed;
  assert.match(await bridge('show', id, '--json'), /^(?=.*HOST_LOST)(?=.*Half an answer)/s);
  console.log('after dsh was killed, the journal gave the text so far');
} finally {
  doomed?.kill('SIGKILL');
  await model?.close();
  rmSync(scratch, {recursive: true, force: true});
}
