import {execa} from 'execa';
import {expect, test} from 'vitest';
import {DEPTH, MARKER} from '../../src/process/marks.js';
import {agentFlags, CLI, scratchFolder} from '../rig/command.js';

function run([program, ...args]: string[], env = {}) {
  const HOME = scratchFolder();
  return execa(program, args, {cwd: HOME, env: {PATH: process.env.PATH, HOME, ...env}, extendEnv: false, input: ''});
}

const UNTAGGED = ['prlimit', '--locks=100:100'];

test.each([
  ['by the tag', [], '.'],
  ['through a detached worker', [], 'detach'],
  ['by the ancestors, where there can be no tag', UNTAGGED, '.'],
])('a bridge that is given none of our variables knows its depth %s', {tags: 'linux'}, async (_, prefix, prompt) => {
  const command = [process.execPath, CLI, 'run', 'codex', prompt, ...agentFlags('limits/delegates-to-itself')];
  const {stdout} = await run([...prefix, ...command], {[DEPTH]: '2'});
  expect(stdout).toMatch(/^in in subagent-bridge: This process already runs inside 4 bridges/);
});

const moduleOf = name => JSON.stringify(new URL(`../../dist/src/process/posix/${name}.js`, import.meta.url));
const printsDepth = (first = '') => [
  process.execPath,
  '--input-type=module',
  '-e',
  `import {Marker} from ${moduleOf('marker')}; import {psTable} from ${moduleOf('ps')};
  const marker = new Marker(); ${first}; console.log(marker.depth())`,
];

test.each(['4096', '854321098765432109'])('a limit of %s on file locks is no depth', {tags: 'linux'}, async limit => {
  expect((await run(['prlimit', `--locks=${limit}:`, ...printsDepth()])).stdout).toBe('0');
});

test('where there is only ps, a server learns its depth from its ancestors', async () => {
  const bare = `child_process.spawnSync(process.argv[1], process.argv.slice(2), {env: {}, stdio: 'inherit'})`;
  const parent = [process.execPath, '-e', bare];
  const marks = {[MARKER]: '931111111122222222', [DEPTH]: '3'};
  expect((await run([...parent, ...printsDepth('await marker.learnDepthFrom(psTable())')], marks)).stdout).toBe('3');
});
