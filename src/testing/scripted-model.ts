import {once} from 'node:events';
import {rm} from 'node:fs/promises';
import {createServer, type IncomingMessage, type ServerResponse} from 'node:http';
import type {AddressInfo} from 'node:net';
import {json} from 'node:stream/consumers';
import {isObject} from '../wire/shape.js';
import {chatApi} from './chat-api.js';
import {geminiApi} from './gemini-api.js';
import {messagesApi} from './messages-api.js';
import type {Entry, ModelApi, ModelReply, ModelRequest, StreamEvent} from './model-api.js';
import {followPrompt} from './prompt-script.js';
import {RequestLog} from './request-log.js';
import {responsesApi} from './responses-api.js';
import {createScratchHome} from './scratch-home.js';

export type ScriptedModelOptions = {
  /** Decides each reply. Return `undefined` to leave a request to the prompt's script. */
  respond?: (request: ModelRequest) => ModelReply | undefined | Promise<ModelReply | undefined>;
};

export type ScriptedModel = {
  url: string;
  /** A whole environment for Codex or Claude Code. Only `PATH` comes from this process. */
  env: Record<string, string>;
  /** The scratch `HOME`, which holds `.codex` and `.claude`. */
  home: string;
  /** Every request so far, oldest first. */
  requests: readonly ModelRequest[];
  /** The first request that matches, past or future. Rejects if the model is closed first. */
  waitForRequest(matches?: (request: ModelRequest) => boolean): Promise<ModelRequest>;
  /** Drops every connection and removes `home`. */
  close(): Promise<void>;
};

const endpoints: [path: RegExp, api: ModelApi][] = [
  [/^\/v1\/responses$/, responsesApi],
  [/^\/v1\/messages$/, messagesApi],
  [/^(\/v1)?\/chat\/completions$/, chatApi],
  [/^\/v1beta\/models\/[^/]+:streamGenerateContent$/, geminiApi],
];

/**
 * Starts a model on loopback, so that real agents run with no account.
 * Unless `respond` decides, the last line of the prompt that starts with a verb does:
 *
 * - `SAY text` answers with the text.
 * - `SPLIT first|second` answers in two parts.
 * - `RUN command` runs it in the agent's shell tool, then answers with the output.
 * - `TOOL name json` calls any tool, then answers with the output.
 * - `HOLD text` streams the text and never finishes.
 * - `HTTP status` fails every request with that status.
 *
 * Codex offers this model no `apply_patch` tool. To patch, `run` an `apply_patch` here-document from `respond`.
 */
export async function startScriptedModel({respond}: ScriptedModelOptions = {}): Promise<ScriptedModel> {
  const log = new RequestLog();

  async function serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const [, api] = endpoints.find(([path]) => path.test(incoming.url?.split('?')[0] ?? '')) ?? [];
    if (!api || incoming.method !== 'POST') return fail(response, 404, 'The scripted model has no such endpoint.');
    const body = await json(incoming);
    if (!isObject(body)) throw new TypeError('The request body must be a JSON object.');
    const conversation = api.conversation(body);
    const request: ModelRequest = {
      api: api.name,
      userMessages: textsFrom('user', conversation),
      toolOutputs: textsFrom('tool', conversation),
      tools: api.tools(body),
      body,
    };
    log.add(request);
    send(response, api, (await respond?.(request)) ?? followPrompt(conversation), body);
  }

  const server = createServer({noDelay: true}, (incoming, response) => {
    // Agents do not retry a 400, so a broken script fails the turn at once and says why.
    serve(incoming, response).catch(error => fail(response, 400, `The scripted model could not reply: ${error}`));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const {home, env} = await createScratchHome(url).catch(error => {
    server.close();
    throw error;
  });

  return {
    url,
    env,
    home,
    requests: log.requests,
    waitForRequest: (matches = () => true) => log.waitFor(matches),
    async close() {
      log.close();
      server.close();
      server.closeAllConnections();
      await rm(home, {recursive: true, force: true, maxRetries: 5});
    },
  };
}

function textsFrom(source: Entry['from'], conversation: Entry[]): string[] {
  return conversation.filter(({from}) => from === source).map(({text}) => text);
}

function send(response: ServerResponse, api: ModelApi, reply: ModelReply, body: ModelRequest['body']): void {
  if ('status' in reply) {
    fail(response, reply.status, `scripted status ${reply.status}`, reply);
    return;
  }
  if ('hold' in reply && reply.hold === '') return;
  const events = 'events' in reply ? reply.events : [...api.events(reply, body)];
  const nameOf = ({type}: StreamEvent): string => (api.hasUnnamedEvents ? '' : `event: ${type}\n`);
  const stream = events.map(event => `${nameOf(event)}data: ${JSON.stringify(event)}\n\n`);
  response.writeHead(200, {'content-type': 'text/event-stream'}).write(stream.join(''));
  if (!('hold' in reply)) response.end(api.trailer);
}

function fail(
  response: ServerResponse,
  status: number,
  message: string,
  {error = {type: 'api_error', message}, headers}: {error?: object; headers?: object} = {},
): void {
  response.writeHead(status, {'content-type': 'application/json', ...headers});
  response.end(JSON.stringify({type: 'error', error}));
}
