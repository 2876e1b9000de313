// Servers on loopback that stand between an agent and its model. Each is closed after the current test.
import {once} from 'node:events';
import {readFileSync} from 'node:fs';
import {createServer} from 'node:http';
import {createServer as createSecureServer} from 'node:https';
import {type AddressInfo, connect, type Server} from 'node:net';
import {onTestFinished} from 'vitest';

const pem = readFileSync(new URL('../../fixtures/connection/self-signed.pem', import.meta.url));

async function listen(server: Server): Promise<string> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** `host:port`, where nothing listens. */
export async function closedPort(): Promise<string> {
  const server = createServer();
  const address = await listen(server);
  await once(server.close(), 'close');
  return address;
}

/** `host:port` of an HTTPS server whose certificate no authority has signed. */
export const untrustedServer = (): Promise<string> => listen(createSecureServer({key: pem, cert: pem}));

/** `host:port` of a proxy that opens a tunnel to a port on loopback for `login`, given as `user:password`. */
export function proxyWith(login: string): Promise<string> {
  const server = createServer().on('connect', ({url, headers}, client) => {
    client.on('error', () => undefined);
    if (headers['proxy-authorization'] !== `Basic ${btoa(login)}`) return client.end('HTTP/1.1 407 Log in\r\n\r\n');
    const far = connect(Number(url.split(':')[1]), '127.0.0.1', () => {
      client.write('HTTP/1.1 200 OK\r\n\r\n');
      client.pipe(far).pipe(client);
    });
    far.on('error', () => client.end('HTTP/1.1 502 Bad Gateway\r\n\r\n'));
  });
  return listen(server);
}
