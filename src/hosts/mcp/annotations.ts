// Clients run read-only tools side by side, and may run them without asking. So a hint has to hold for every call.
import type {ToolAnnotations} from '@modelcontextprotocol/server';
import {realFolders} from '../../config/standing-grants.js';
import type {Provider} from '../../contract.js';
import {isInside} from '../../request/folder.js';
import type {Ceiling} from './ceiling.js';

const ON_A_CALL = {idempotentHint: true, openWorldHint: false};
export const WAITING: ToolAnnotations = {readOnlyHint: true, destructiveHint: false, ...ON_A_CALL};
/** Work that is cut off is lost. */
export const CANCELLING: ToolAnnotations = {readOnlyHint: false, destructiveHint: true, ...ON_A_CALL};

export const APPLYING = CANCELLING;

/** Whether the level covers the network too. An ACP agent keeps that, and can change things through it. */
export function isConfined({protocol}: Provider): boolean {
  return protocol === 'codex' || protocol === 'claude-code';
}

/** An allowed or approved command may write, and so may a trusted folder's hooks. */
function mayWrite(provider: Provider, {permissions, grants, trusted = [], folders, approvals}: Ceiling): boolean {
  const isTrusted = realFolders(trusted).some(one =>
    folders.some(other => isInside(one, other) || isInside(other, one)),
  );
  const isOpened = Boolean(grants?.allow ?? grants?.trust) || isTrusted || approvals === 'ask';
  return permissions !== 'read-only' || !isConfined(provider) || isOpened;
}

/** At every level, each call is a new turn of a remote model. */
export function delegating(providers: readonly Provider[], ceiling: Ceiling): ToolAnnotations {
  const writes = providers.some(provider => mayWrite(provider, ceiling));
  return {readOnlyHint: !writes, destructiveHint: writes, idempotentHint: false, openWorldHint: true};
}

/** A steer changes a call, and can make its agent do all that a prompt can. */
export function steering(providers: readonly Provider[], ceiling: Ceiling): ToolAnnotations {
  const writes = providers.some(provider => provider.supports.includes('steer') && mayWrite(provider, ceiling));
  return {readOnlyHint: false, destructiveHint: writes, idempotentHint: false, openWorldHint: true};
}
