import {expect, test} from 'vitest';
import {groundsOf, isGranted} from '../../../providers/acp/permissions.js';
import {converse, cwd, frames, named, outcomeOf} from './in-process.js';

const answers = {'session/prompt': [frames.say('done'), frames.stop()]};
const images = [{path: '/a.png', mediaType: 'image/png', data: 'AAAA'}];
const mcpServers = {
  local: {type: 'stdio', command: 'docs', args: ['a'], env: {KEY: 'k'}},
  remote: {type: 'http', url: 'http://docs.invalid', headers: {Token: 't'}},
};
const levels = (...values: string[]) => [
  {id: 'think', category: 'thought_level', options: values.map(value => ({value}))},
];

test('an agent that offers them gets the folders, the servers, the picture, and the effort of the chosen model', async () => {
  const agentCapabilities = {
    sessionCapabilities: {additionalDirectories: {}},
    promptCapabilities: {image: true},
    mcpCapabilities: {http: true},
  };
  const models = {id: 'model', category: 'model', options: [{value: 'big'}]};
  const {outcome, requests} = await converse(
    {
      ...answers,
      'session/new': [{result: {sessionId: 'ours', configOptions: [models, ...levels('low')]}}],
      'session/set_config_option': [{result: {configOptions: levels('low', 'high')}}],
    },
    {
      greeting: {agentCapabilities},
      permissions: 'full',
      addDirs: ['/lib'],
      images,
      mcpServers,
      model: 'big',
      effort: 'high',
    },
  );
  expect(outcome.ok).toBe(true);
  expect(requests('session/new')[0].params).toMatchObject({
    additionalDirectories: ['/lib'],
    mcpServers: [
      {name: 'local', command: 'docs', args: ['a'], env: [{name: 'KEY', value: 'k'}]},
      {name: 'remote', type: 'http', url: 'http://docs.invalid', headers: [{name: 'Token', value: 't'}]},
    ],
  });
  expect(requests('session/set_config_option').map(({params}) => params.value)).toEqual(['big', 'high']);
  expect(requests('session/prompt')[0].params.prompt[0]).toEqual({type: 'image', mimeType: 'image/png', data: 'AAAA'});
});

test.each([
  {addDirs: ['/lib']},
  {images},
  {mcpServers},
  {effort: 'low'},
  {budget: {maxCostUsd: 1}, ...named('gemini-cli')},
])('one that does not offer it refuses %j before the prompt', async setup => {
  const {outcome, requests} = await converse(answers, setup);
  expect([outcome.error.code, requests('session/prompt')]).toEqual(['UNSUPPORTED', []]);
});

test('a cost without an amount is no cost of zero', async () => {
  const turn = [frames.update('usage_update', {cost: {currency: 'USD'}}), frames.say('done'), frames.stop()];
  expect((await outcomeOf(turn)).usage).toBeUndefined();
});

const writing = {cwd, permissions: 'workspace-write', addDirs: ['/lib', '/bare'], lockedPaths: ['/bare/hooks']};

test.each([
  ['/lib/a.ts', true],
  ['/lib/../etc/a', false],
  ['/library/a.ts', false],
  ['/lib/.git/config', false],
  ['/bare/hooks/update', false],
])('with added folders, an edit of %s is granted: %s', (path, expected) => {
  expect(isGranted({kind: 'edit', locations: [{path}]}, writing, false)).toBe(expected);
});

test('an added repository is said to amount to full', async () => {
  const greeting = {agentCapabilities: {sessionCapabilities: {additionalDirectories: {}}}};
  expect((await converse(answers, {...writing, greeting})).outcome.warnings.join()).toContain(
    'amounts to --permissions full',
  );
});

test.each([
  [{kind: 'execute', rawInput: {command: 'npm test'}}, false, {command: 'npm test'}],
  [{kind: 'execute', rawInput: {command: 'npm test'}}, true, {}],
  [{kind: 'execute', title: 'npm test'}, false, {grant: '--permissions full'}],
  [
    {kind: 'execute', rawInput: {command: 'npm test', env: {NODE_OPTIONS: '-r a'}}},
    false,
    {grant: '--permissions full'},
  ],
  [{kind: 'execute', rawInput: {command: 'npm test', dangerouslyDisableSandbox: true}}, false, {}],
  [{kind: 'fetch', name: 'web_fetch'}, false, {tool: 'web_fetch'}],
  [{kind: 'other', title: 'web_fetch'}, false, {}],
])('a rule can approve of %j, with a sandbox %s, only %j', (call, hasSandbox, grounds) => {
  expect(groundsOf(call, writing, hasSandbox)).toEqual(grounds);
});
