// Clients run read-only tools side by side, and may run them without asking. So a hint has to hold for every call.
import type {ToolAnnotations} from '@modelcontextprotocol/server';
import type {Provider} from '../../contract.js';
import type {Ceiling} from './ceiling.js';

export const WAITING: ToolAnnotations = {
  readOnlyHint: true,
  destructiveHint: false,
  idempotentHint: true,
  openWorldHint: false,
};

/** Work that is cut off is lost. */
export const CANCELLING: ToolAnnotations = {
  readOnlyHint: false,
  destructiveHint: true,
  idempotentHint: true,
  openWorldHint: false,
};

/** Whether the bridge holds this agent to a level. An ACP agent does what it likes without asking. */
export function isConfined({protocol}: Provider): boolean {
  return protocol === 'codex' || protocol === 'claude-code';
}

function mayWrite(provider: Provider, {permissions}: Ceiling): boolean {
  return permissions !== 'read-only' || !isConfined(provider);
}

/** At every level, each call is a new turn of a remote model. */
export function delegating(provider: Provider, ceiling: Ceiling): ToolAnnotations {
  const writes = mayWrite(provider, ceiling);
  return {readOnlyHint: !writes, destructiveHint: writes, idempotentHint: false, openWorldHint: true};
}

/** A steer changes a call, and can make its agent do all that a prompt can. */
export function steering(providers: Provider[], ceiling: Ceiling): ToolAnnotations {
  const writes = providers.some(provider => provider.supports.includes('steer') && mayWrite(provider, ceiling));
  return {readOnlyHint: false, destructiveHint: writes, idempotentHint: false, openWorldHint: true};
}
