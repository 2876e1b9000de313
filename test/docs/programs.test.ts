import {cpSync, mkdirSync, symlinkSync, writeFileSync} from 'node:fs';
import {delimiter, join, resolve} from 'node:path';
import {transform} from 'esbuild';
import {execa} from 'execa';
import {expect, test} from 'vitest';
import {commandLine, scratchFolder} from '../rig/command.js';
import {setUpModel} from '../rig/real-agents.js';
import {blocksIn} from './pages.js';

/** What a block without imports may take for granted. */
const FRAGMENT_SCOPE = `
declare const createBridge: typeof import('subagent-bridge').createBridge;
declare const bridge: import('subagent-bridge').Bridge;
declare const codex: typeof import('subagent-bridge/codex').codex;
declare const claudeCode: typeof import('subagent-bridge/claude-code').claudeCode;
declare const startScriptedModel: typeof import('subagent-bridge/testing').startScriptedModel;
`;

/** It meets the schema of the example that has one. */
const ANSWER = '{"approved": true, "problems": []}';

const blocks = blocksIn('ts', 'js');
const isComplete = ({code}: {code: string}) => /^import /m.test(code);

/** Makes `folder` a project that has the built package installed. */
function install(folder: string) {
  mkdirSync(join(folder, 'node_modules'));
  symlinkSync(resolve('.'), join(folder, 'node_modules/subagent-bridge'));
  for (const path of ['zod', '@types', '@temporalio', '@opentelemetry'].map(name => `node_modules/${name}`))
    symlinkSync(resolve(path), join(folder, path));
  for (const path of ['examples', 'fixtures/recordings']) cpSync(path, join(folder, path), {recursive: true});
  cpSync('examples/provider', folder, {recursive: true});
}

test('every ts and js block fits the types of the built package', async () => {
  const folder = scratchFolder();
  install(folder);
  writeFileSync(join(folder, 'scope.d.ts'), FRAGMENT_SCOPE);
  const write = ({place, language, code}: (typeof blocks)[number]) => {
    const file = `${place.replace(/\W/g, '-')}.m${language}`;
    writeFileSync(join(folder, file), language === 'js' ? `// @ts-check\n${code}` : code);
    return file;
  };
  const compilerOptions = {
    strict: true,
    noEmit: true,
    allowJs: true,
    skipLibCheck: true,
    module: 'nodenext',
    target: 'esnext',
    types: ['node'],
  };
  const compile = async (files: string[], options: object) => {
    const project = {compilerOptions: {...compilerOptions, ...options}, files};
    writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify(project));
    const {all, exitCode} = await execa(resolve('node_modules/.bin/tsc'), {cwd: folder, all: true, reject: false});
    expect.soft({all, exitCode}).toEqual({all: '', exitCode: 0});
  };
  const complete = blocks.filter(isComplete);
  await compile(complete.filter(({language}) => language === 'ts').map(write), {});
  await compile(complete.filter(({language}) => language === 'js').map(write), {noImplicitAny: false});
  await compile(['scope.d.ts', ...blocks.filter(block => !isComplete(block)).map(write)], {noImplicitAny: false});
});

// The conformance suite is slow, and test/testing runs it on the same provider. test/temporal runs what needs a server.
const programs = blocks.filter(block => isComplete(block) && !/conformance\(|\/temporal/.test(block.code));

test.for(programs)('$place runs to its end, and its calls succeed', async ({code}) => {
  const {model, cwd} = await setUpModel({respond: () => ({say: ANSWER})});
  install(cwd);
  writeFileSync(join(cwd, 'example.mjs'), (await transform(code, {loader: 'ts', target: 'node20'})).code);
  const env = {...model.env, PATH: [resolve('node_modules/.bin'), model.env.PATH].join(delimiter)};
  const options = {cwd, env, extendEnv: false, all: true, reject: false, timeout: 50_000};
  const {all, exitCode} = await execa(process.execPath, ['example.mjs'], options);
  expect(exitCode, all).toBe(0);

  const calls = JSON.parse((await commandLine(model.env)(['list', '--json'])).stdout);
  for (const call of calls) expect(call, all).toMatchObject({ok: true});
});
