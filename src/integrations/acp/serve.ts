// Serves one agent to an ACP client, such as an editor. Each of the client's sessions is a session of the bridge.
import {Readable, Writable} from 'node:stream';
import {setImmediate} from 'node:timers/promises';
import {type AgentContext, agent, type LoadSessionRequest, ndJsonStream, RequestError} from '@agentclientprotocol/sdk';
import type {Latch} from '../../base/clock.js';
import type {Bridge, Outcome, Provider, SessionRequest} from '../../index.js';
import {CLIENT_INFO} from '../../version.js';
import {MAX_FRAME_BYTES} from '../../wire/lines.js';
import {ClientSession} from './client-session.js';
import {failureOf, refusing} from './errors.js';
import {historyOf, lastOf, replayOf} from './history.js';
import {type Opening, requestFor} from './opening.js';

/** `request` holds the command's flags, and `provider` is the agent that it names. */
export type Served = {bridge: Bridge; provider: Provider; request: SessionRequest; newId(): string};

/** Serves on stdio until the client goes away or `stop` opens, and resolves when every agent has been ended. */
export async function serve({bridge, provider, request, newId}: Served, stop: Latch): Promise<void> {
  const sessions = new Map<string, ClientSession>();

  function open(id: string, opening: Opening, after?: Outcome): void {
    const own = requestFor(id, opening, request);
    sessions.set(id, new ClientSession(id, bridge.session(own, {after}), request.approvals !== 'deny'));
  }

  function sessionWith(id: string): ClientSession {
    const session = sessions.get(id);
    if (!session) throw RequestError.resourceNotFound(id);
    return session;
  }

  async function close(id: string): Promise<void> {
    const session = sessions.get(id);
    sessions.delete(id);
    const report = await session?.close();
    if (report?.error) throw failureOf(report.error, report);
  }

  /** With a `client`, the conversation so far is shown to it. */
  async function reopen(
    params: Opening & Pick<LoadSessionRequest, 'sessionId'>,
    client?: AgentContext,
  ): Promise<object> {
    const {sessionId} = params;
    // A request that is refused leaves an open session as it is.
    await bridge.preview({...requestFor(sessionId, params, request), prompt: '-'});
    const isOpen = sessions.has(sessionId);
    await close(sessionId);
    const history = await historyOf(sessionId, bridge);
    if (history.length === 0 && !isOpen) throw RequestError.resourceNotFound(sessionId);
    open(sessionId, params, lastOf(history));
    if (client)
      for await (const update of replayOf(history, bridge)) await client.notify('session/update', {sessionId, update});
    return {};
  }

  const has = (feature: Provider['supports'][number]): boolean => provider.supports.includes(feature);
  const connection = agent({name: CLIENT_INFO.name})
    .onRequest('initialize', () => ({
      protocolVersion: 1,
      agentInfo: CLIENT_INFO,
      authMethods: [],
      agentCapabilities: {
        loadSession: true,
        promptCapabilities: {image: has('images'), embeddedContext: true},
        mcpCapabilities: {http: has('mcpServers')},
        sessionCapabilities: {resume: {}, close: {}, additionalDirectories: {}},
      },
    }))
    .onRequest('session/new', ({params}) =>
      refusing(async () => {
        const sessionId = newId();
        open(sessionId, params);
        return {sessionId};
      }),
    )
    .onRequest('session/load', ({params, client}) => refusing(() => reopen(params, client)))
    .onRequest('session/resume', ({params}) => refusing(() => reopen(params)))
    .onRequest('session/prompt', ({params, client, signal}) =>
      refusing(async () => sessionWith(params.sessionId).prompt(params.prompt, client, signal)),
    )
    .onRequest('session/close', ({params}) => close(params.sessionId).then(() => ({})))
    .onNotification('session/cancel', ({params}) => sessions.get(params.sessionId)?.cancel())
    .connect(
      ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin) as ReadableStream<Uint8Array>, {
        maxMessageBytes: MAX_FRAME_BYTES,
      }),
    );

  await stop.unless(connection.closed);
  await bridge.close();
  // A client that is still there gets the outcomes of its cancelled prompts.
  await setImmediate();
  connection.close();
}
