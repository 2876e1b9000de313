// Installs the package outside the checkout, from a tarball and from a git URL, and uses each as the README says.
// It needs the registry, so it is not among the quick tests. The git URL gives what is committed.
import assert from 'node:assert/strict';
import {existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join, resolve} from 'node:path';
import {execa} from 'execa';
import {playTask} from '../record/task.js';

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
    const [, followed, log] = await playTask(join(cwd, 'node_modules/.bin/subagent-bridge'));
    assert.match(followed?.output ?? '', /landed/);
    assert.match(log?.output ?? '', /^\w+ Fix the parser\n\w+ Drop the last line end\n\w+ Add a parser$/);
    for (const file of ['CHANGELOG.md', 'docs/tasks.md'])
      assert(existsSync(join(cwd, 'node_modules/subagent-bridge', file)));
    console.log(`${name}: the library and the command both answered, and the README's task landed`);
  }
  // With plugins on, Codex dials out at its start. So this has no network but its own loopback.
  const plugin = [process.execPath, join(import.meta.dirname, 'plugin.js'), join(scratch, 'tarball/node_modules')];
  await execa('bwrap', ['--dev-bind', '/', '/', '--unshare-net', ...plugin], {stdio: 'inherit'});
} finally {
  rmSync(scratch, {recursive: true, force: true});
}
