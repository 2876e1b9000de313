import {once} from 'node:events';
import {readFile} from 'node:fs/promises';
import {createServer} from 'node:http';
import type {AddressInfo} from 'node:net';
import {join} from 'node:path';
import {text} from 'node:stream/consumers';
import {onTestFinished} from 'vitest';
import {codex} from '../../../providers/codex/index.js';
import {createBridge} from '../../../src/index.js';
import {setUpModel} from '../../rig/real-agents.js';
import {put} from './real-codex.js';

const CLAIMS = {
  'https://api.openai.com/auth': {chatgpt_plan_type: 'plus', chatgpt_account_id: 'account', chatgpt_user_id: 'user'},
};
const tokenOf = (name: string) =>
  [{alg: 'none'}, {...CLAIMS, name, exp: 2 ** 32}, 'unsigned']
    .map(part => Buffer.from(JSON.stringify(part)).toString('base64url'))
    .join('.');

/** A made-up subscription whose token the model refuses. The first renewal is answered once a second has been refused. */
export async function sharedLogin(bin: string) {
  const {model, cwd} = await setUpModel();
  let renewals = 0;
  const server = createServer(async (request, response) => {
    const body = await text(request);
    const reply = (status: number, json: object) =>
      response.writeHead(status, {'content-type': 'application/json'}).end(JSON.stringify(json));
    if (request.url === '/token') {
      if (renewals++ > 0)
        return reply(401, {error: {code: 'refresh_token_reused'}}).on('close', () => server.emit('refused'));
      server.emit('renewing');
      await once(server, 'refused');
      return reply(200, {id_token: tokenOf('id'), access_token: tokenOf('new'), refresh_token: 'second'});
    }
    if (request.url !== '/v1/responses') return reply(404, {});
    if (request.headers.authorization !== `Bearer ${tokenOf('new')}`)
      return reply(401, {error: {code: 'token_expired'}});
    const answer = await fetch(`${model.url}/v1/responses`, {method: 'POST', body});
    response.writeHead(200, {'content-type': 'text/event-stream'}).end(await answer.text());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  const file = join(model.env.CODEX_HOME, 'config.toml');
  const config = (await readFile(file, 'utf8')).replace(model.url, url);
  await put(file, `chatgpt_base_url = "${url}/backend-api"\n${config}requires_openai_auth = true\n`);
  const tokens = {id_token: tokenOf('id'), access_token: tokenOf('old'), refresh_token: 'first', account_id: 'account'};
  await put(
    join(model.env.CODEX_HOME, 'auth.json'),
    JSON.stringify({auth_mode: 'chatgpt', tokens, last_refresh: new Date()}),
  );
  // Codex's `app-server` does not let these keys outrank the login: the model would refuse them.
  const env = {...model.env, CODEX_REFRESH_TOKEN_URL_OVERRIDE: `${url}/token`, CODEX_API_KEY: 'a', OPENAI_API_KEY: 'b'};
  const bridge = createBridge({providers: [codex({bin, env, inheritEnv: false})], stateDir: false});
  onTestFinished(() => bridge.close());
  return {bridge, cwd, model, renewing: once(server, 'renewing'), refusals: () => renewals - 1};
}
