// Installs the package outside the checkout, from a tarball and from a git URL, and runs the main job with each.
// It needs the registry, so it is not among the quick tests. The git URL gives what is committed.
import assert from 'node:assert/strict';
import {mkdirSync, mkdtempSync, rmSync, writeFileSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join, resolve} from 'node:path';
import {execa} from 'execa';

const PROGRAM = `
import {execFile} from 'node:child_process';
import {promisify} from 'node:util';
import {createBridge} from 'subagent-bridge';
import {codex} from 'subagent-bridge/codex';
import {startScriptedModel} from 'subagent-bridge/testing';

const bin = process.argv[2];
const model = await startScriptedModel();
const bridge = createBridge({providers: [codex({bin, env: model.env, inheritEnv: false})], stateDir: model.home + '/state'});
const {text, warnings} = await bridge.run({provider: 'codex', prompt: 'SAY library'});
const args = ['run', 'codex', 'SAY command', '--bin', bin];
const {stdout, stderr} = await promisify(execFile)('node_modules/.bin/subagent-bridge', args, {env: model.env});
console.log(JSON.stringify([text, warnings, stdout, stderr]));
await model.close();
`;

const scratch = mkdtempSync(join(tmpdir(), 'bridge-install-'));
try {
  const {stdout} = await execa('npm', ['pack', '--silent', '--pack-destination', scratch]);
  const sources = {tarball: join(scratch, stdout.split('\n').at(-1) ?? ''), git: `git+file://${resolve('.')}`};
  for (const [name, source] of Object.entries(sources)) {
    const cwd = join(scratch, name);
    mkdirSync(cwd);
    writeFileSync(join(cwd, 'package.json'), '{"type": "module"}');
    writeFileSync(join(cwd, 'main.js'), PROGRAM);
    await execa('npm', ['install', source], {cwd});
    const result = await execa(process.execPath, ['main.js', resolve('node_modules/.bin/codex')], {cwd});
    assert.deepEqual(JSON.parse(result.stdout), ['library', [], 'command', '']);
    console.log(`${name}: the library and the command both answered`);
  }
} finally {
  rmSync(scratch, {recursive: true, force: true});
}
