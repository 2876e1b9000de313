// Types the commands of docs/tutorial.md, with the built command and the real Codex on the scripted model.
import {readFileSync, symlinkSync, writeFileSync} from 'node:fs';
import {delimiter, join} from 'node:path';
import {execa} from 'execa';
import {type ModelReply, type ModelRequest, type ScriptedModel, startScriptedModel} from '../../src/testing/index.js';
import {CLI, ROOT} from '../programs.js';

export type Typed = {command: string; output: string};

const REVIEW = [{run: 'cat total.mjs'}, {say: 'total([]) throws, since reduce has no initial value.'}];
const NOTE = {
  cmd: 'echo "total([]) is 0" >> ~/fixes.txt',
  sandbox_permissions: 'require_escalated',
  justification: 'The file is outside the working folder.',
};
const FIX = [
  {run: "sed -i 's/a + b)/a + b, 0)/' total.mjs"},
  {tool: 'exec_command', input: NOTE},
  {say: 'total([]) is now 0, and the fix is noted.'},
];

const respond = ({userMessages, toolOutputs}: ModelRequest): ModelReply | undefined =>
  (userMessages.some(message => message.includes('Review total.mjs')) ? REVIEW : FIX)[toolOutputs.length];

/** Rejects if a command fails. `after` sees the home and the repository after each. */
export async function playTutorial(after?: (command: string, cwd: string, home: string) => void): Promise<Typed[]> {
  const model = await startScriptedModel({respond});
  try {
    return await typeAll(model, after);
  } finally {
    await model.close();
  }
}

async function typeAll(
  {home, env: ofModel}: ScriptedModel,
  after: Parameters<typeof playTutorial>[0],
): Promise<Typed[]> {
  symlinkSync(CLI, join(home, 'subagent-bridge'));
  writeFileSync(join(home, '.gitconfig'), '[user]\nname = Tutorial\nemail = tutorial@example.invalid\n');
  const env = {...ofModel, PATH: [home, join(ROOT, 'node_modules/.bin'), ofModel.PATH].join(delimiter)};
  const page = readFileSync(join(ROOT, 'docs/tutorial.md'), 'utf8');
  const [setUp = '', ...blocks] = [...page.matchAll(/```sh\n(.*?)\n```/gs)].map(([, code]) => code as string);
  const shell = execa({env, extendEnv: false, stdin: 'ignore', all: true, timeout: 50_000});
  await shell('sh', ['-ec', setUp], {cwd: home});

  const cwd = join(home, 'tutorial');
  const typed: Typed[] = [];
  let current: Typed = {command: '', output: ''};
  let following: Promise<unknown> | undefined;
  for (const command of blocks.flatMap(block => block.split(/(?<!\\)\n/))) {
    current = {command, output: ''};
    typed.push(current);
    const running = shell('sh', ['-c', command], {cwd});
    const asked = new Promise(resolve => {
      running.all.on('data', chunk => {
        current.output += String(chunk).replaceAll(home, '~');
        if (current.output.includes('subagent-bridge approve')) resolve(undefined);
      });
    });
    // `follow` stays in its terminal while the next command answers from another.
    const isFollow = command.includes(' follow ');
    await (isFollow ? Promise.race([asked, running]) : Promise.all([running, following]));
    following = isFollow ? running : undefined;
    after?.(command, cwd, home);
  }
  return typed;
}
