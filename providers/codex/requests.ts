import {
  type ApprovalRequest,
  asObject,
  asObjects,
  asString,
  type Frame,
  type Grounds,
  type Setup,
} from '../../src/provider.js';
import {grantFor, grantToStayInside} from '../grants.js';
import {OUTSIDE, particularsOf} from '../particulars.js';

/** The call, as one request of Codex needs it. */
export type Host = {
  setup: Setup;
  /** Of the MCP server that the request is about. */
  serverName: string;
  /** The open item that the request is about. */
  item: {title: string; paths: string[]; changes: unknown} | undefined;
  /** Whether the model's own call of the tool is known to keep to the sandbox. */
  isSandboxed(): Promise<boolean>;
  approve(request: Omit<ApprovalRequest, 'input'>, grounds: Grounds): Promise<boolean>;
  /** The item was allowed to leave the sandbox. */
  leftSandbox(): void;
  /** Nobody is there to answer a question. */
  leaveUnanswered(asker: string, question: string): void;
};

/** `undefined` is "method not found". */
type Answerer = (params: Frame, host: Host) => Frame | Promise<Frame> | undefined;

type Approver = (params: Frame, host: Host) => Promise<boolean>;

/** How Codex words a question that a rule causes. It gives no reason for a command that it finds dangerous. */
const OWN_REASON = /^$|requires approval/;
const MAYBE_OUTSIDE = 'It may run outside the sandbox, with your rights.';
// Never `cancel` or `abort`, even where Codex lists no other refusal: those end the turn.
const DECISIONS = {yes: 'accept', no: 'decline'};
const LEGACY_DECISIONS = {yes: 'approved', no: {denied: {rejection: 'The host denied it.'}}};

/** Codex sends these only to a client that has offered tools, tokens or attestation of its own. */
const notOffered: Answerer = () => undefined;

/** How each of Codex's requests is answered. */
export const REQUESTS: ReadonlyMap<string, Answerer> = new Map(
  Object.entries({
    'item/commandExecution/requestApproval': approval(command, DECISIONS),
    'item/fileChange/requestApproval': approval(patch, DECISIONS),
    execCommandApproval: approval(command, LEGACY_DECISIONS),
    applyPatchApproval: approval(patch, LEGACY_DECISIONS),
    'item/permissions/requestApproval': morePermissions,
    'mcpServer/elicitation/request': elicitation,
    'item/tool/requestUserInput': questions,
    'item/tool/call': notOffered,
    'account/chatgptAuthTokens/refresh': notOffered,
    'attestation/generate': notOffered,
  }),
);

function approval(isApproved: Approver, {yes, no}: {yes: unknown; no: unknown}): Answerer {
  return async (params, host) => ({decision: (await isApproved(params, host)) ? yes : no});
}

/** Codex asks about a command that is to leave the sandbox, and about one that a rule wants confirmed. */
async function command(params: Frame, host: Host): Promise<boolean> {
  const {setup, item} = host;
  const text = Array.isArray(params.command) ? params.command.join(' ') : asString(params.command);
  const reason = asString(params.reason);
  const wantsMore =
    isRetry(params) || Boolean(params.networkApprovalContext ?? params.additionalPermissions ?? params.approvalId);
  const mayStay = typeof params.command === 'string' && !wantsMore;
  const staysInside = mayStay && setup.allow !== undefined && (await host.isSandboxed());
  // Without rules nothing is approved by them, so a guess is good enough to name the grant.
  const suitsRule = staysInside || (mayStay && !setup.allow && OWN_REASON.test(reason));
  const grant = params.networkApprovalContext ? grantFor({network: true}, setup) : grantToStayInside(text, setup);
  const fields = {
    words: Array.isArray(params.command) && params.command,
    folder: params.cwd !== setup.cwd && params.cwd,
    network: params.networkApprovalContext,
    permissions: params.additionalPermissions,
    "the agent's reason": reason || undefined,
  };
  const place = !staysInside && (suitsRule ? MAYBE_OUTSIDE : OUTSIDE);
  const request = {
    tool: 'shell',
    kind: 'shell',
    detail: text || item?.title || reason,
    ...particularsOf(fields, place),
  } as const;
  const isAllowed = await host.approve(request, suitsRule ? {command: text} : {grant});
  if (isAllowed && !staysInside) host.leftSandbox();
  return isAllowed;
}

async function patch(params: Frame, host: Host): Promise<boolean> {
  const {setup, item} = host;
  const diffs = asObjects(item?.changes).map(({path, kind, diff}) => [
    `${asString(asObject(kind).type)} ${path}`,
    diff,
  ]);
  const fields = {...Object.fromEntries(diffs), changes: params.fileChanges, 'also opens': params.grantRoot};
  const detail = item?.title || asString(params.reason);
  const request = {tool: 'apply_patch', kind: 'edit', detail, ...particularsOf(fields)} as const;
  const isAllowed = await host.approve(request, {grant: grantFor({writes: item?.paths}, setup)});
  if (isAllowed) host.leftSandbox();
  return isAllowed;
}

export function isRetry({reason}: Frame): boolean {
  return asString(reason).includes('retry without sandbox');
}

async function morePermissions(params: Frame, host: Host): Promise<Frame> {
  const permissions = asObject(params.permissions);
  const writes = [asObject(permissions.fileSystem).write ?? []].flat().map(path => `${asString(path)}/`);
  const grant = grantFor({network: asObject(permissions.network).enabled === true, writes}, host.setup);
  const request = {tool: 'request_permissions', kind: 'other', detail: JSON.stringify(permissions)} as const;
  return {permissions: (await host.approve(request, {grant})) ? permissions : {}, scope: 'turn'};
}

async function elicitation(params: Frame, host: Host): Promise<Frame> {
  const [server, detail] = [host.serverName, asString(params.message)];
  const {codex_approval_kind: kind, tool_name: name, tool_params: input} = asObject(params._meta);
  const tool = `mcp__${server}`;
  if (kind !== 'mcp_tool_call') {
    host.leaveUnanswered(`The MCP server "${server}"`, detail);
  } else if (
    await host.approve(
      {tool, kind: 'other', detail, ...particularsOf({input})},
      {tool: `${tool}__${asString(name) || '*'}`},
    )
  ) {
    return {action: 'accept', content: {}, _meta: null};
  }
  return {action: 'decline', content: null, _meta: null};
}

function questions(params: Frame, host: Host): Frame {
  const asked = asObjects(params.questions).map(({question}) => asString(question));
  host.leaveUnanswered('Codex', asked.join(' '));
  return {answers: {}};
}
