// Types the README's first command, with the real Codex and Claude Code on the scripted model.
import {readFileSync, symlinkSync} from 'node:fs';
import {delimiter, join} from 'node:path';
import {pathToFileURL} from 'node:url';
import {execa} from 'execa';
import {startScriptedModel} from '../../src/testing/index.js';
import {ROOT} from '../programs.js';

type Typed = {command: string; output: string};

const AFTERWARDS = ['subagent-bridge follow last', 'git log --oneline'];

/** With the `subagent-bridge` at this path. Rejects if a command fails. */
export async function playTask(program: string): Promise<Typed[]> {
  const [{scriptFor}, {createProject}] = await Promise.all(
    ['script', 'project'].map(name => import(pathToFileURL(join(ROOT, `examples/demo/${name}.mjs`)).href)),
  );
  const model = await startScriptedModel({respond: request => script(request)});
  const PATH = [model.home, join(ROOT, 'node_modules/.bin'), model.env.PATH].join(delimiter);
  const place = {cwd: join(model.home, 'parser'), env: {...model.env, PATH}};
  const script = scriptFor(place);
  try {
    symlinkSync(program, join(model.home, 'subagent-bridge'));
    createProject(place);
    const [, first = ''] = /```sh\n(.*?)\n```/s.exec(readFileSync(join(ROOT, 'README.md'), 'utf8')) ?? [];
    const typed: Typed[] = [];
    for (const command of [first, ...AFTERWARDS]) {
      // One stream, so that its lines keep their order.
      const {stdout} = await execa('sh', ['-c', `${command} 2>&1`], {...place, extendEnv: false, stdin: 'ignore'});
      typed.push({command, output: stdout.replaceAll(model.home, '~')});
    }
    return typed;
  } finally {
    await model.close();
  }
}
