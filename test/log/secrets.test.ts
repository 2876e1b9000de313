/** @module-tag portable */
import {expect, test} from 'vitest';
import {Concealer, withoutArguments} from '../../src/log/secrets.js';
import {checkServers} from '../../src/request/servers.js';

const KEY = 'sk-Docs-4f9a1c77e0';

function concealing(server: object) {
  const {conceal} = new Concealer({}, checkServers({docs: server}).secrets);
  return (text: string) => conceal({type: 'text', text}).text;
}

test.each([
  [{command: 'a', env: {DOCS_KEY: KEY}}, KEY, true],
  [{command: 'a', env: {DATABASE: 'postgres://app:hunter2-x@db/app'}}, 'hunter2-x', true],
  [{command: 'a', args: ['--token', KEY]}, KEY, true],
  [{command: 'a', args: [`--api-key=${KEY}`]}, KEY, true],
  [{url: 'http://docs.invalid', headers: {Authorization: `Bearer ${KEY}`}}, KEY, true],
  [{url: `http://docs.invalid/mcp?key=${KEY}`}, KEY, true],
  [{command: 'a', env: {AWS_REGION: 'us-east-1'}}, 'us-east-1', false],
  [{command: 'npx', args: ['-y', '@acme/docs-server']}, '@acme/docs-server', false],
])('of the server %j, %s is hidden: %s', (server, value, isHidden) => {
  expect(concealing(server)(`It is ${value}.`)).toBe(`It is ${isHidden ? '<hidden>' : value}.`);
});

test.each([1, 3, 5, 9])('of a key that is streamed in pieces of %i, under eight characters show', size => {
  const conceal = concealing({command: 'a', env: {DOCS_KEY: KEY}});
  const streamed = `It is ${KEY}, sk-Do not.`.match(new RegExp(`.{1,${size}}`, 'g')).map(conceal);
  expect(streamed.join('')).toMatch(/^It is [^<]{0,7}(?:<hidden>)+, sk-Do not\.$/);
});

test("a process that settles a dead host's call keeps no arguments of what it ends", () => {
  const member = {pid: 1, command: `docs --token ${KEY}`};
  const fact = withoutArguments({type: 'range', reaped: [member], survivors: [{...member, why: 'EPERM'}]});
  expect(fact).toMatchObject({reaped: [{command: 'docs'}], survivors: [{command: 'docs', why: 'EPERM'}]});
});

test.each([
  ['OPENAI_API_KEY', KEY, KEY, true],
  ['GH_TOKEN', KEY, KEY, true],
  ['PGPASSWORD', 'hunter2-x', 'hunter2-x', true],
  ['AWS_SECRET_ACCESS_KEY', `/${'aB3'.repeat(13)}`, `/${'aB3'.repeat(13)}`, true],
  ['DATABASE_URL', 'postgres://app:hunter2-x@db/app', 'hunter2-x', true],
  ['GIT_AUTHOR_NAME', 'Test Author', 'Test Author', false],
  ['GIT_CONFIG_KEY_0', 'core.excludesFile', 'core.excludesFile', false],
  ['TERM_SESSION_ID', 'w0t0p0:4f9a1c77', 'w0t0p0:4f9a1c77', false],
  ['MAX_THINKING_TOKENS', '10000000', '10000000', false],
  ['SSH_KEY_PATH', '/home/a/.ssh/id_ed25519', '/home/a/.ssh/id_ed25519', false],
])('of the variable %s=%s, %s is hidden: %s', (name, value, part, isHidden) => {
  const concealer = new Concealer({});
  concealer.learn({[name]: value});
  const fact = {type: 'frame-in', frame: {items: [{output: `${name}=${value}`}]}};
  expect(JSON.stringify(concealer.conceal(fact)).includes(part)).toBe(!isHidden);
  expect(fact.frame.items[0].output).toBe(`${name}=${value}`);
});
