// Agents retry a model that they cannot reach, some without end. That outlasts an outage, but never a wrong proxy or certificate.
import type {Channel} from '../src/provider.js';
import type {Failure} from './failure.js';
import type {Variables} from './home.js';

/** Recorded, so it holds no password. */
export type ConnectionFault =
  | {kind: 'proxy-unreachable' | 'proxy-refuses'; variable: string; address: string; detail: string}
  | {kind: 'certificate'; address: string; detail: string};

export type Route = {
  /** As a sentence names it, such as `Codex`. */
  agent: string;
  /** The agent's whole environment. */
  env: Variables;
  /** The variables that the agent's own settings add to it. */
  findEnv?(): Promise<Variables>;
  /** For an agent that takes the first of these that is set, whatever the scheme. */
  proxyVariables?: string[];
  /** The variable that gives this agent more certificate authorities. None if it never retries an untrusted certificate. */
  authorityVariable?: string;
  /** The model's address. Without it, only the proxy of HTTPS is tried. */
  findUrl(): Promise<string | undefined> | string | undefined;
};

/** Ends the turn when two failures in a row have one cause that no retry cures. One alone may be a proxy's restart. */
export class ConnectionWatch {
  readonly #channel: Channel;
  readonly #route: Route;
  #suspected: ConnectionFault['kind'] | undefined;
  #trial: Promise<unknown> | undefined;

  constructor(channel: Channel, route: Route) {
    this.#channel = channel;
    this.#route = route;
  }

  /** A request of the agent got no HTTP status, and it will try again. Agents seldom say why, so the route is tried here. */
  failed(): void {
    if (this.#trial) return;
    const trial = this.#findFault().then(fault => {
      if (this.#trial !== trial) return;
      if (fault && fault.kind === this.#suspected) this.#channel.report(failureOf(fault, this.#route));
      this.#suspected = fault?.kind;
      this.#trial = undefined;
    });
    this.#trial = trial;
  }

  /** The model's service has answered, if only with an error. */
  reached(): void {
    this.#suspected = undefined;
    this.#trial = undefined;
  }

  /** The agent has given up on a request that got no HTTP status. Gives the failure, if the route explains it. */
  async explain(): Promise<Failure | undefined> {
    const fault = await this.#findFault();
    return fault && failureOf(fault, this.#route);
  }

  async #findFault(): Promise<ConnectionFault | undefined> {
    const read = async (): Promise<{fault?: ConnectionFault}> => {
      // Only a call in trouble pays for loading TLS.
      const {tryRoute} = await import('./connection-trial.js');
      const route = this.#route;
      return {fault: await tryRoute(await route.findUrl(), {...route.env, ...(await route.findEnv?.())}, route)};
    };
    return (await this.#channel.lookUp?.(read).catch(() => undefined))?.fault;
  }
}

export function failureOf(
  fault: ConnectionFault,
  {agent, authorityVariable}: Pick<Route, 'agent' | 'authorityVariable'>,
): Failure {
  const message = `${agent} cannot reach its model. The likely cause: ${causeAndFix(fault, authorityVariable)}`;
  return {type: 'failed', code: 'TURN_FAILED', reason: 'connection', message};
}

function causeAndFix(fault: ConnectionFault, authorityVariable: string | undefined): string {
  const {address, detail} = fault;
  switch (fault.kind) {
    case 'proxy-unreachable':
      return `the proxy ${address} does not answer (${detail}). Start it, or correct or unset ${fault.variable}.`;
    case 'proxy-refuses':
      return `the proxy ${address} refuses the connection (${detail}). Correct the user and password in ${fault.variable}, or have the proxy allow the model's host.`;
    case 'certificate':
      return `the certificate of ${address} is not trusted (${detail}). If your network or gateway has its own certificate authority, set ${authorityVariable} to its PEM file.`;
  }
}
