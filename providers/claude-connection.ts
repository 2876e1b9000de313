// Claude Code's way to its model, for its own provider and for its ACP adapter.
import {asObject, asString, type Frame} from '../src/provider.js';
import type {Route} from './connection.js';
import type {Variables} from './home.js';

const PROXY_VARIABLES = ['https_proxy', 'HTTPS_PROXY', 'http_proxy', 'HTTP_PROXY'];
/** Older versions have no field for it. The words name the fix. */
const BAD_CERTIFICATE = /^API Error: Unable to connect to API: .*certificate/i;

type Result = {terminal_reason?: unknown; api_error?: unknown; api_error_status?: unknown; result?: unknown};

/** Its retries do not say why a connection failed. Of the settings that it loads, the last counts most. */
export function claudeRoute(env: Variables, readSettings: () => Promise<Frame[]>, isFirstParty: () => boolean): Route {
  const findEnv = async (): Promise<Variables> => {
    const entries = (await readSettings()).flatMap(settings => Object.entries(asObject(settings.env)));
    return Object.fromEntries(entries.map(([name, value]) => [name, asString(value)]));
  };
  const findUrl = async (): Promise<string | undefined> => {
    const all = {...env, ...(await findEnv())};
    // Without a proxy there is nothing to try.
    if (!isFirstParty() || !PROXY_VARIABLES.some(name => all[name])) return undefined;
    return all.ANTHROPIC_BASE_URL || 'https://api.anthropic.com';
  };
  return {agent: 'Claude Code', env, findEnv, findUrl, proxyVariables: PROXY_VARIABLES};
}

/** Whether Claude Code gave up on a request that got no HTTP status. */
export function couldNotConnect({terminal_reason, api_error_status, result}: Result): boolean {
  return terminal_reason === 'api_error' && !api_error_status && /connect|proxy|timed out/i.test(asString(result));
}

export function metUntrustedCertificate({api_error, result}: Result): boolean {
  return asString(api_error).startsWith('tls_untrusted') || BAD_CERTIFICATE.test(asString(result));
}
