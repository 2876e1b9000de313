// A small npm project whose test fails. A `place` is its folder, `cwd`, and the environment for git, `env`.
import {execFileSync} from 'node:child_process';
import {mkdirSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';

const FILES = {
  'package.json': '{"name": "parser", "type": "module", "scripts": {"test": "node test.js"}}\n',
  'parse.js': parserWith("text.split('\\n')"),
  'test.js': `import assert from 'node:assert';
import {parse} from './parse.js';

assert.deepEqual(parse('a\\r\\nb'), ['a', 'b']);
`,
};

export function parserWith(expression) {
  return `export function parse(text) {\n  return ${expression};\n}\n`;
}

export function git(place, ...args) {
  return execFileSync('git', args, {...place, encoding: 'utf8'}).trimEnd();
}

export function commit(place, files, subject) {
  for (const [name, content] of Object.entries(files)) writeFileSync(join(place.cwd, name), content);
  git(place, 'add', '.');
  git(place, 'commit', '--quiet', '--message', subject);
}

export function createProject(place) {
  mkdirSync(place.cwd);
  git(place, 'init', '--quiet', '--initial-branch', 'main');
  git(place, 'config', 'user.name', 'Demo');
  git(place, 'config', 'user.email', 'demo@example.invalid');
  commit(place, FILES, 'Add a parser');
}
