import {mkdirSync, readFileSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {expect, test} from 'vitest';
import {openCalls} from '../../src/index.js';
import {agentFlags, commandLine} from '../rig/command.js';

function withPresets(presets: unknown) {
  const cli = commandLine();
  mkdirSync(join(cli.home, '.config/subagent-bridge'), {recursive: true});
  writeFileSync(join(cli.home, '.config/subagent-bridge/config.json'), JSON.stringify({presets}));
  const run = (...flags: string[]) =>
    cli(['run', 'codex', 'Work.', '--json', '--no-changes', ...agentFlags('turn/answers'), ...flags]);
  const requestOf = async (...flags: string[]) => {
    const {id} = JSON.parse((await run(...flags)).stdout);
    const calls = openCalls({stateDir: join(cli.home, '.local/state/subagent-bridge')});
    return (await calls.inspect(id).finally(() => calls.close())).request;
  };
  return {cli, run, requestOf};
}

test('a preset gives its flags, and those that are typed override or drop them', async () => {
  const night = {
    write: true,
    network: true,
    trust: false,
    timeout: '3h',
    retries: 2,
    allow: ['make', 'npm test'],
    label: '--x',
  };
  const {requestOf} = withPresets({night});
  const given = {permissions: 'workspace-write', network: true, timeoutMs: 10_800_000, retries: 2, label: '--x'};
  expect(await requestOf('--preset', 'night')).toMatchObject({...given, allow: ['make', 'npm test']});
  const changed = await requestOf('--preset', 'night', '--permissions', 'read-only', '--allow', 'ls', '--no-network');
  expect(changed).toMatchObject({permissions: 'read-only', allow: ['ls'], retries: 2});
  expect(changed.network).toBeFalsy();
  expect(await requestOf('--preset', 'night', '--no-write')).toMatchObject({permissions: 'read-only'});
  expect(await requestOf('-w')).toMatchObject({permissions: 'workspace-write', retries: 0});
});

test.each([
  [{night: {}}, ['--preset', 'nihgt'], 'Did you mean "night"?'],
  [{}, ['--preset', 'night'], 'Add it under "presets"'],
  [{a: {chekc: 'make'}}, ['--preset', 'a'], /presets\.a: "chekc" .* Did you mean "check"\?/],
  [{a: {timeout: 30}}, ['--preset', 'a'], /presets\.a: --timeout/],
  [{a: {land: 'yes'}}, ['--preset', 'a'], 'true or false'],
  [{a: {check: ['make']}}, ['--preset', 'a'], '"check" must be'],
  [{a: {bin: './codex'}}, ['--preset', 'a'], '"bin" is no flag that a preset can give'],
  [{a: '--land'}, [], 'presets.a must hold an object'],
  [{}, ['-w', '--permissions', 'full'], 'contradict'],
  [{}, ['--no-land'], 'There is no flag --no-land'],
  [{}, ['--reveiw', 'claude'], 'Did you mean "--review"?'],
  [{}, ['-land'], 'Did you mean "--land"?'],
])('with the presets %j, %j is refused', async (presets, flags, message) => {
  const {exitCode, stdout} = await withPresets(presets).run(...flags);
  expect([exitCode, JSON.parse(stdout).error.message]).toEqual([
    2,
    typeof message === 'string' ? expect.stringContaining(message) : expect.stringMatching(message),
  ]);
});

test('the help of run fits a screen and begins with examples, and one more flag gives the rest', async () => {
  const cli = commandLine();
  const lines = (await cli(['run', '--help'])).stdout.trimEnd().split('\n');
  expect(lines.length).toBeLessThanOrEqual(40);
  expect(lines.filter(line => line.length > 100)).toEqual([]);
  expect([lines[3], lines.at(-1)]).toEqual([
    expect.stringContaining('subagent-bridge run codex'),
    expect.stringContaining('--help-all'),
  ]);
  expect((await cli(['run', '--help-all'])).stdout).toContain('--child-ceiling');
});

test("the plugin has the package's version, under which Codex caches it", () => {
  const versionIn = path => JSON.parse(readFileSync(path, 'utf8')).version;
  expect(versionIn('plugin/.claude-plugin/plugin.json')).toBe(versionIn('package.json'));
});
