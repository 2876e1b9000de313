import {setImmediate as nextTurn} from 'node:timers/promises';
import {expect, test} from 'vitest';
import {ConnectionWatch} from '../../providers/connection.js';
import {tryRoute} from '../../providers/connection-trial.js';
import {closedPort, proxyWith, untrustedServer} from '../rig/broken-routes.js';

test('tells a wrong proxy or certificate from an outage', {tags: 'linux'}, async () => {
  const [secure, proxy, dead] = [await untrustedServer(), await proxyWith('me:p@ss'), await closedPort()];
  const kindOf = async (host: string, env = {}) =>
    (await tryRoute(`https://${host}/v1`, env, {authorityVariable: 'CA'}))?.kind;
  expect(await kindOf(secure)).toBe('certificate');
  expect(await kindOf(secure, {https_proxy: dead})).toBe('proxy-unreachable');
  expect(await kindOf(secure, {ALL_PROXY: `socks5://${dead}`})).toBe('proxy-unreachable');
  expect(await kindOf(secure, {HTTPS_PROXY: `http://me:wrong@${proxy}`})).toBe('proxy-refuses');
  expect(await kindOf(secure, {HTTPS_PROXY: `http://me:p%40ss@${proxy}`})).toBe('certificate');
  for (const variable of ['CA', 'SSL_CERT_FILE'])
    expect(await kindOf(secure, {[variable]: 'fixtures/connection/self-signed.pem'})).toBeUndefined();
  expect(await kindOf(dead)).toBeUndefined();
  expect(await kindOf(dead, {HTTPS_PROXY: `http://me:p%40ss@${proxy}`})).toBeUndefined();
  expect(await kindOf(dead, {HTTPS_PROXY: dead, NO_PROXY: 'other, 127.0.0.1'})).toBeUndefined();
  expect(await kindOf(dead, {HTTP_PROXY: dead})).toBeUndefined();
});

test('fails the turn only for the same fault twice in a row, and keeps the password to itself', async () => {
  const dead = await closedPort();
  const [reports, lookUps] = [[], []];
  const lookUp = read => lookUps[lookUps.push(read()) - 1];
  const env = {HTTPS_PROXY: `http://me:hunter2@${dead}`};
  const route = {agent: 'Codex', env, authorityVariable: 'CA', findUrl: () => undefined};
  const watch = new ConnectionWatch({report: report => reports.push(report), lookUp} as never, route);
  const fail = async () => {
    watch.failed();
    await lookUps.at(-1);
    await nextTurn();
  };
  await fail();
  watch.reached();
  await fail();
  expect(reports).toEqual([]);
  await fail();
  const message = `Codex cannot reach its model. The likely cause: the proxy ${dead} does not answer (ECONNREFUSED). Start it, or correct or unset HTTPS_PROXY.`;
  expect(reports).toEqual([{type: 'failed', code: 'TURN_FAILED', reason: 'connection', message}]);
  expect(JSON.stringify(await Promise.all(lookUps))).not.toContain('hunter2');
});
