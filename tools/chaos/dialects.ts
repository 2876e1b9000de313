// Stand-in agents are /bin/sh scripts, since starting Node costs more than the rest of a call. These are their lines.

export const quote = (text: string): string => `'${text.replaceAll("'", `'\\''`)}'`;
/** One frame as a shell word. A string like `@id` stands for the JSON in that shell variable. */
export const word = (frame: object): string => quote(JSON.stringify(frame)).replace(/"@(\w+)"/g, `'"$$$1"'`);
export const send = (frame: object): string => `put ${word(frame)}`;

/** The agent's own account, which the checks trust: each is written after the frame that it vouches for. */
export const SAID = 'printf . >>said';
export const CONCLUDED = ': >concluded';

/** `hear X` reads up to the frame that holds X, and gives the others to `usual`. */
export const HELPERS = String.raw`put() { printf '%s\n' "$1"; }
field() { value=${'$'}{line#*\"$1\":}; value=${'$'}{value%%[,\}]*}; }
at_eof() { exit 0; }
hear() {
  while IFS= read -r line; do
    field id; id=$value
    case $line in *"$1"*) return ;; esac
    usual
  done
  at_eof
}`;
export const PRELUDE = `echo $$ >>agents\n${HELPERS}`;
export const SERVE = 'hear "nothing that is ever sent"';
export const DEAF = 'usual() { :; }';

const usual = (cases: Record<string, string[]>): string =>
  `usual() { case $line in\n${Object.entries(cases)
    .map(([text, lines]) => `*${quote(text)}*) ${lines.join('; ')} ;;`)
    .join('\n')}\nesac; }`;
const reply = (result: object, id = '@id'): string => send({id, result});

const note = (method: string, params?: object, threadId = 'thread'): object => ({
  method,
  params: {threadId, turnId: 'turn', ...params},
});
const turnOf = (status: string, items: object[] = []): object => ({id: 'turn', status, items});
const message = (text: string, id = 'answer', phase: string | null = null): object => ({
  type: 'agentMessage',
  id,
  text,
  phase,
});

export const codex = {
  name: 'codex',
  reply,
  turnOf,
  message,
  notify: (...args: Parameters<typeof note>): string => send(note(...args)),
  usual: usual({
    '"initialize"': [reply({userAgent: 'chaos/0.177.3'})],
    '"hooks/list"': [reply({data: []})],
    '"thread/start"': [reply({thread: {id: 'thread'}})],
    '"thread/resume"': [reply({thread: {id: 'thread'}})],
    '"turn/interrupt"': [reply({}), send(note('turn/completed', {turn: turnOf('interrupted')}))],
  }),
  prompted: `hear '"turn/start"'; asked=$id`,
  accept: reply({turn: turnOf('inProgress')}, '@asked'),
  delta: (delta: string): object => note('item/agentMessage/delta', {itemId: 'answer', delta}),
  complete: (): string => send(note('turn/completed', {turn: turnOf('completed')})),
};

const update = (text: string): object => ({
  method: 'session/update',
  params: {sessionId: 'session', update: {sessionUpdate: 'agent_message_chunk', content: {type: 'text', text}}},
});

export const acp = {
  name: 'acp',
  stop: (stopReason: string): string => reply({stopReason}, '@asked'),
  usual: usual({
    '"initialize"': [reply({protocolVersion: 1, agentCapabilities: {loadSession: true}})],
    '"session/new"': [reply({sessionId: 'session'})],
    '"session/load"': [send(update('An old message.')), reply({})],
    '"session/cancel"': [reply({stopReason: 'cancelled'}, '@asked')],
  }),
  prompted: `hear '"session/prompt"'; asked=$id`,
  accept: ':',
  delta: update,
  complete: (): string => acp.stop('end_turn'),
};

export const claude = {
  name: 'claude-code',
  result: (fields: object): string =>
    send({type: 'result', subtype: 'success', is_error: false, user_message_uuid: '@asked', ...fields}),
  usual: usual({
    '"control_request"': [
      'field request_id',
      send({type: 'control_response', response: {subtype: 'success', request_id: '@value', response: {}}}),
    ],
  }),
  prompted: `hear '"type":"user"'; field uuid; asked=$value`,
  accept: send({type: 'system', subtype: 'init', session_id: 'session'}),
  delta: (text: string): object => ({
    type: 'stream_event',
    event: {type: 'content_block_delta', delta: {type: 'text_delta', text}},
  }),
  complete: (result: string): string => claude.result({result}),
};
