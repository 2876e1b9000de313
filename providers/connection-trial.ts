// Goes an agent's way to its model as far as the TLS handshake. It sends the model's service no request and no credential.
import {once} from 'node:events';
import {readdir, readFile} from 'node:fs/promises';
import {type IncomingMessage, request} from 'node:http';
import {connect, isIP, type Socket} from 'node:net';
import {delimiter, join} from 'node:path';
import {unescape as decoded} from 'node:querystring';
import tls from 'node:tls';
import type {ConnectionFault, Route} from './connection.js';
import type {Variables} from './home.js';

const TRIAL_MS = 3000;
const PORTS: Record<string, number> = {'http:': 80, 'https:': 443};
const LINUX_STORES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/ssl/cert.pem',
];
const SOCKS_PORT = 1080;
const PROXY_REFUSALS = [403, 407];
/** Other errors, such as a name server that does not answer, are those of a machine that is offline for a while. */
const DEAD_PROXY = ['ECONNREFUSED', 'ENOTFOUND', 'EHOSTUNREACH', 'ABORT_ERR'];

type ProxySetting = {variable: string; url: URL};

/** Nothing if the route works, or fails as it would in an outage. */
export async function tryRoute(
  address: string | undefined,
  env: Variables,
  {proxyVariables, authorityVariable}: Pick<Route, 'proxyVariables' | 'authorityVariable'> = {},
): Promise<ConnectionFault | undefined> {
  const target = address === undefined ? undefined : new URL(address);
  const proxy = proxyFor(target, env, proxyVariables);
  const secured = target?.protocol === 'https:' ? target : undefined;
  const first = proxy?.url ?? secured;
  if (!first) return undefined;
  const signal = AbortSignal.timeout(TRIAL_MS);
  // It must not keep the host alive after its call.
  const socket = connect(placeOf(first))
    .on('error', () => undefined)
    .unref();
  try {
    await once(socket, 'connect', {signal});
    if (!secured || (proxy && proxy.url.protocol !== 'http:')) return undefined;
    const status = proxy ? await openTunnel(socket, proxy.url, secured, signal) : 200;
    if (proxy && PROXY_REFUSALS.includes(status)) return faultOf('proxy-refuses', proxy, `HTTP ${status}`);
    const authorities =
      status === 200 && authorityVariable !== undefined && (await authoritiesOf(env, authorityVariable));
    return authorities ? await tryCertificate(socket, secured, authorities, signal) : undefined;
  } catch (error) {
    const {code = ''} = error as NodeJS.ErrnoException;
    const isDead = proxy && socket.bytesWritten === 0 && DEAD_PROXY.includes(code);
    return isDead ? faultOf('proxy-unreachable', proxy, signal.aborted ? 'timed out' : code) : undefined;
  } finally {
    socket.destroy();
  }
}

function proxyFor(target: URL | undefined, env: Variables, variables?: string[]): ProxySetting | undefined {
  const scheme = target?.protocol === 'http:' ? 'HTTP' : 'HTTPS';
  const usual = [`${scheme}_PROXY`, 'ALL_PROXY'].flatMap(name => [name, name.toLowerCase()]);
  const variable = (variables ?? usual).find(name => env[name]);
  if (!variable || (target && isExempt(target, env.NO_PROXY || env.no_proxy || ''))) return undefined;
  const value = env[variable] ?? '';
  const url = value.includes('://') ? value : `http://${value}`;
  // The error of a URL that cannot be parsed would hold its password.
  return URL.canParse(url) ? {variable, url: new URL(url)} : undefined;
}

function isExempt(target: URL, list: string): boolean {
  const {host, port} = placeOf(target);
  return list
    .toLowerCase()
    .split(/[\s,]+/)
    .map(entry => entry.replace(/^\*?\./, '').replace(new RegExp(`:${port}$`), ''))
    .some(entry => entry === '*' || entry === host || (entry !== '' && host.endsWith(`.${entry}`)));
}

async function openTunnel(socket: Socket, proxy: URL, target: URL, signal: AbortSignal): Promise<number> {
  const path = `${target.hostname}:${placeOf(target).port}`;
  const login = Buffer.from(decoded(`${proxy.username}:${proxy.password}`)).toString('base64');
  const headers = {host: path, ...(proxy.username && {'proxy-authorization': `Basic ${login}`})};
  const asked = request({method: 'CONNECT', path, headers, createConnection: () => socket});
  asked.on('error', () => undefined).end();
  const [{statusCode = 0}] = (await once(asked, 'connect', {signal})) as [IncomingMessage];
  return statusCode;
}

/** All that the agent may trust, or nothing if that cannot be known. What this process was told to trust says nothing of it. */
async function authoritiesOf(env: Variables, variable: string): Promise<string[] | undefined> {
  // Node has this from 22.15 on. Before, only Linux's own store can be read.
  const ofSystem = (tls as {getCACertificates?(store: string): string[]}).getCACertificates?.('system');
  if (!ofSystem && process.platform !== 'linux') return undefined;
  const folders = env.SSL_CERT_DIR?.split(delimiter) ?? [];
  const inFolders = await Promise.all(
    folders.map(async folder => (await readdir(folder).catch(() => [])).map(name => join(folder, name))),
  );
  const files = [env[variable], env.SSL_CERT_FILE, ...LINUX_STORES, ...inFolders.flat()].flatMap(file => file || []);
  const texts = await Promise.all(files.map(file => readFile(file, 'utf8').catch(() => '')));
  return [...tls.rootCertificates, ...(ofSystem ?? []), ...texts.filter(Boolean)];
}

async function tryCertificate(
  socket: Socket,
  target: URL,
  ca: string[],
  signal: AbortSignal,
): Promise<ConnectionFault | undefined> {
  const {host} = placeOf(target);
  const trust = {ca, rejectUnauthorized: false};
  const secure = tls.connect({socket, host, ...(!isIP(host) && {servername: host}), ...trust});
  secure.on('error', () => undefined);
  try {
    await once(secure, 'secureConnect', {signal});
    const detail = String(secure.authorizationError);
    return secure.authorized ? undefined : {kind: 'certificate', address: target.host, detail};
  } finally {
    secure.destroy();
  }
}

function placeOf({hostname, port, protocol}: URL): {host: string; port: number} {
  return {host: hostname.replace(/^\[|\]$/g, ''), port: Number(port) || (PORTS[protocol] ?? SOCKS_PORT)};
}

function faultOf(
  kind: 'proxy-unreachable' | 'proxy-refuses',
  {variable, url}: ProxySetting,
  detail: string,
): ConnectionFault {
  return {kind, variable, address: url.host, detail};
}
