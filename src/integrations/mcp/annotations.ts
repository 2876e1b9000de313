// Clients run read-only tools side by side, and may run them without asking. So a hint has to hold for every call.

import type {ToolAnnotations} from '@modelcontextprotocol/server';
import type {Provider} from '../../contract.js';
import {isInside, realFolders} from '../../request/folder.js';
import type {ToolKind} from '../tools/index.js';
import type {Settings} from './settings.js';

const ON_A_CALL = {idempotentHint: true, openWorldHint: false};
const WAITING: ToolAnnotations = {readOnlyHint: true, destructiveHint: false, ...ON_A_CALL};
const DESTRUCTIVE: ToolAnnotations = {readOnlyHint: false, destructiveHint: true, ...ON_A_CALL};

/** Whether the level covers the network too. An ACP agent keeps that, and can change things through it. */
export function isConfined({protocol}: Provider): boolean {
  return protocol === 'codex' || protocol === 'claude-code';
}

/** An allowed or approved command may write, and so may a trusted folder's hooks. */
function mayWrite(provider: Provider, {permissions, grants, trusted, folders, approvals}: Settings): boolean {
  const isTrusted = realFolders(trusted).some(one =>
    folders.some(other => isInside(one, other) || isInside(other, one)),
  );
  const isOpened = Boolean(grants.allow ?? grants.trust) || isTrusted || approvals === 'ask';
  return permissions !== 'read-only' || !isConfined(provider) || isOpened;
}

export function annotationsOf(
  {kind, provider}: {kind: ToolKind; provider?: Provider},
  settings: Settings,
): ToolAnnotations {
  // Work that is cut off is lost.
  if (kind === 'cancel' || kind === 'apply') return DESTRUCTIVE;
  if (kind === 'wait' || kind === 'list' || kind === 'diff') return WAITING;
  if (kind === 'review') {
    const isHeld = settings.reviewPermissions !== 'full' && settings.providers.every(isConfined);
    return {readOnlyHint: isHeld, destructiveHint: !isHeld, idempotentHint: false, openWorldHint: true};
  }
  // A steer changes a call, and can make its agent do all that a prompt can.
  const isSteer = kind === 'steer';
  const agents = provider
    ? [provider]
    : settings.providers.filter(({supports}) => !isSteer || supports.includes('steer'));
  const writes = agents.some(each => mayWrite(each, settings));
  // At every level, each call is a new turn of a remote model.
  return {readOnlyHint: !writes && !isSteer, destructiveHint: writes, idempotentHint: false, openWorldHint: true};
}
