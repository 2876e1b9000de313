import {type ApprovalRequest, asObject, asString, type Channel, type Frame} from '../../src/provider.js';

/** The answer to a request of Codex, or `undefined` for one that we do not know. `titleOf` names an open item. */
export function answerRequest(
  method: string,
  params: Frame,
  channel: Channel,
  titleOf: (itemId: string) => string | undefined,
): Frame | Promise<Frame> | undefined {
  const ask = async (request: Omit<ApprovalRequest, 'input'>, yes: Frame, no: Frame): Promise<Frame> =>
    (await channel.approve({...request, input: params})) ? yes : no;
  const command = Array.isArray(params.command) ? params.command.join(' ') : asString(params.command);
  const detail = command || titleOf(asString(params.itemId)) || asString(params.reason);
  const shell = {tool: 'shell', kind: 'shell', detail} as const;
  const edit = {tool: 'apply_patch', kind: 'edit', detail} as const;
  // Never `cancel` or `abort`, even where Codex lists no other refusal: those end the turn.
  const decisions = [{decision: 'accept'}, {decision: 'decline'}] as const;
  const legacy = [{decision: 'approved'}, {decision: {denied: {rejection: 'The host denied it.'}}}] as const;

  switch (method) {
    case 'item/commandExecution/requestApproval':
      return ask(shell, ...decisions);
    case 'item/fileChange/requestApproval':
      return ask(edit, ...decisions);
    case 'execCommandApproval':
      return ask(shell, ...legacy);
    case 'applyPatchApproval':
      return ask(edit, ...legacy);
    case 'item/permissions/requestApproval': {
      const permissions = asObject(params.permissions);
      const request = {tool: 'request_permissions', kind: 'other', detail: JSON.stringify(permissions)} as const;
      return ask(request, {permissions, scope: 'turn'}, {permissions: {}, scope: 'turn'});
    }
    case 'mcpServer/elicitation/request': {
      const declined = {action: 'decline', content: null, _meta: null};
      if (asObject(params._meta).codex_approval_kind !== 'mcp_tool_call') return declined;
      const request = {
        tool: `mcp__${asString(params.serverName)}`,
        kind: 'other',
        detail: asString(params.message),
      } as const;
      return ask(request, {action: 'accept', content: {}, _meta: null}, declined);
    }
    case 'item/tool/requestUserInput':
      return {answers: {}};
    default:
      return undefined;
  }
}
