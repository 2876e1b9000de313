// One task from its prompt to its commit, with the real Codex and Claude Code. The model is scripted and on loopback, and the
// project and the agents' homes are temporary, so no account is needed.
import {spawn} from 'node:child_process';
import {once} from 'node:events';
import {mkdirSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {text} from 'node:stream/consumers';
import {fileURLToPath} from 'node:url';
import {startScriptedModel} from 'subagent-bridge/testing';
import {createProject, git} from './project.mjs';
import {scriptFor} from './script.mjs';

const pathOf = name => fileURLToPath(import.meta.resolve(name));
const model = await startScriptedModel({respond: request => script(request)});
const place = {cwd: join(model.home, 'parser'), env: {...model.env, XDG_CONFIG_HOME: join(model.home, '.config')}};
const script = scriptFor(place);
const command = (words, stdio) =>
  spawn(process.execPath, [pathOf('../../dist/bin/cli.js'), ...words], {...place, stdio});

try {
  createProject(place);
  const agents = {
    codex: {bin: pathOf('@openai/codex/bin/codex.js')},
    'claude-code': {bin: pathOf('@anthropic-ai/claude-code/bin/claude.exe')},
  };
  mkdirSync(join(model.home, '.config/subagent-bridge'), {recursive: true});
  writeFileSync(join(model.home, '.config/subagent-bridge/config.json'), JSON.stringify({agents}));

  const doctor = JSON.parse(await text(command(['doctor', 'codex', '--json'], ['ignore', 'pipe', 'inherit']).stdout));
  const level = doctor.ok && doctor.sandbox.ok ? 'workspace-write' : 'full';
  if (level === 'full') console.log('No sandbox starts here, so the scripted edits and the tests run without one.\n');
  const words = [
    'run',
    'codex',
    'Fix the parser',
    ...(level === 'full' ? ['--permissions', level] : ['-w']),
    '--check',
    'npm test',
    '--review',
    'claude',
    '--land',
  ];
  console.log(`$ subagent-bridge ${words.map(word => (word.includes(' ') ? `"${word}"` : word)).join(' ')}`);
  [process.exitCode] = await once(command(words, ['ignore', 'inherit', 'inherit']), 'exit');
  console.log(`\n$ git log --oneline\n${git(place, 'log', '--oneline')}`);
} finally {
  await model.close();
}
