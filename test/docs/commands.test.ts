import {mkdirSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {expect, onTestFinished, test, vi} from 'vitest';
import {parse} from '../../src/cli/arguments.js';
import {COMMANDS} from '../../src/cli/main.js';
import {readConfig} from '../../src/config/config.js';
import {commandLine, scratchFolder} from '../rig/command.js';
import {blocksIn} from './pages.js';

const WORD_OR_OPERATOR = /#.*|(?:"(?:\\.|[^"\\])*"|'[^']*'|<\w+>|[^\s"'|&;()<>])+|[|&;()<>]/g;

/** The arguments that a line of shell gives to each `subagent-bridge` in it. No shell is run. */
function invocationsIn(line: string) {
  const commands: string[][] = [[]];
  for (const [word] of line.replace(/\s\d>/g, ' >').matchAll(WORD_OR_OPERATOR)) {
    if (/^(?:#.*|[|&;()<>])$/.test(word)) commands.push([]);
    else commands.at(-1)?.push(word.replace(/(["'])(.*?)\1/g, '$2'));
  }
  return commands
    .filter(([program]) => !['npm', 'cd', 'git'].includes(program))
    .filter(words => words.includes('subagent-bridge'))
    .map(words => words.slice(words.lastIndexOf('subagent-bridge') + 1));
}

const invocations = blocksIn('sh', 'bash', 'console').flatMap(({place, language, code}) =>
  code
    .replaceAll('\\\n', ' ')
    .split('\n')
    .filter(line => language !== 'console' || line.startsWith('$ '))
    .flatMap(invocationsIn)
    .map(words => ({place, words})),
);

test.for(invocations.map(({place, words}) => [place, words.join(' '), words] as const))(
  '%s: the command takes %s',
  async ([, , [name, ...words]]) => {
    if (name.startsWith('-')) return expect((await commandLine()([name, ...words])).exitCode).toBe(0);
    const {command} = await COMMANDS[name].load();
    expect(() => parse(command, words)).not.toThrow();
  },
);

const configs = blocksIn('json', 'jsonc').filter(({code}) => /"(?:agents|defaults)":/.test(code));

test.for(configs)('$place: the config file loads', async ({code}) => {
  const folder = scratchFolder();
  mkdirSync(join(folder, 'subagent-bridge'));
  writeFileSync(join(folder, 'subagent-bridge/config.json'), code);
  vi.stubEnv('XDG_CONFIG_HOME', folder);
  onTestFinished(() => void vi.unstubAllEnvs());
  const {agents, defaults} = await readConfig(() => {});
  expect(agents.size + Object.keys(defaults).length).toBeGreaterThan(0);
});
