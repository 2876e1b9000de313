import {type ApprovalRequest, asObject, asObjects, asString, type Frame} from '../../src/provider.js';

/** The call, as one request of Codex needs it. */
export type Host = {
  /** The title of the open item that the request is about. */
  title: string | undefined;
  approve(request: Omit<ApprovalRequest, 'input'>): Promise<boolean>;
  /** Nobody is there to answer a question. */
  leaveUnanswered(asker: string, question: string): void;
};

/** `undefined` is "method not found". */
type Answerer = (params: Frame, host: Host) => Frame | Promise<Frame> | undefined;

const SHELL = {tool: 'shell', kind: 'shell'} as const;
const EDIT = {tool: 'apply_patch', kind: 'edit'} as const;
// Never `cancel` or `abort`, even where Codex lists no other refusal: those end the turn.
const DECISIONS = {yes: 'accept', no: 'decline'};
const LEGACY_DECISIONS = {yes: 'approved', no: {denied: {rejection: 'The host denied it.'}}};

/** Codex sends these only to a client that has offered tools, tokens or attestation of its own. */
const notOffered: Answerer = () => undefined;

/** How each of Codex's requests is answered. */
export const REQUESTS: ReadonlyMap<string, Answerer> = new Map(
  Object.entries({
    'item/commandExecution/requestApproval': approval(SHELL, DECISIONS),
    'item/fileChange/requestApproval': approval(EDIT, DECISIONS),
    execCommandApproval: approval(SHELL, LEGACY_DECISIONS),
    applyPatchApproval: approval(EDIT, LEGACY_DECISIONS),
    'item/permissions/requestApproval': morePermissions,
    'mcpServer/elicitation/request': elicitation,
    'item/tool/requestUserInput': questions,
    'item/tool/call': notOffered,
    'account/chatgptAuthTokens/refresh': notOffered,
    'attestation/generate': notOffered,
  }),
);

function approval(tool: typeof SHELL | typeof EDIT, {yes, no}: {yes: unknown; no: unknown}): Answerer {
  return async (params, host) => {
    const command = Array.isArray(params.command) ? params.command.join(' ') : asString(params.command);
    const detail = command || host.title || asString(params.reason);
    return {decision: (await host.approve({...tool, detail})) ? yes : no};
  };
}

async function morePermissions(params: Frame, host: Host): Promise<Frame> {
  const permissions = asObject(params.permissions);
  const isAllowed = await host.approve({
    tool: 'request_permissions',
    kind: 'other',
    detail: JSON.stringify(permissions),
  });
  return {permissions: isAllowed ? permissions : {}, scope: 'turn'};
}

async function elicitation(params: Frame, host: Host): Promise<Frame> {
  const [server, detail] = [asString(params.serverName), asString(params.message)];
  if (asObject(params._meta).codex_approval_kind !== 'mcp_tool_call') {
    host.leaveUnanswered(`The MCP server "${server}"`, detail);
  } else if (await host.approve({tool: `mcp__${server}`, kind: 'other', detail})) {
    return {action: 'accept', content: {}, _meta: null};
  }
  return {action: 'decline', content: null, _meta: null};
}

function questions(params: Frame, host: Host): Frame {
  const asked = asObjects(params.questions).map(({question}) => asString(question));
  host.leaveUnanswered('Codex', asked.join(' '));
  return {answers: {}};
}
