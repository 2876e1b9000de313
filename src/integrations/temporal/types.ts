// What the workflow's side and the worker's agree on. Workflow code loads this, so it imports only types.

import type {Outcome} from '../../outcome/outcome.js';
import type {KeysWith} from '../../request/options.js';
import type {CallRequest} from '../../request/request.js';
import type {JsonSchema} from '../../request/schema.js';

export const ACTIVITY = 'subagent-bridge.runAgent';

type Barred = KeysWith<{client: 'never'}>;

/** The option table says which these are. Each is no data, is Temporal's own affair, or would need a person or a secret on one machine. */
export const NOT_FOR_WORKFLOWS = Object.keys({
  signal: true,
  onApproval: true,
  approvals: true,
  approvalMs: true,
  id: true,
  name: true,
  metadata: true,
  reprepare: true,
  onto: true,
  mcpServers: true,
  tools: true,
} satisfies Record<Barred, true>);

/** A relative `cwd` starts at the worker's first folder. */
export type AgentRequest = Omit<CallRequest, Barred | 'schema' | 'land'> & {schema?: JsonSchema};

export type AgentOutcome<Structured = unknown> = Outcome<Structured> & {
  /** Of a call in a worktree: the commit at which it began, and its changes since, as `git apply` takes them. */
  commit?: string;
  patch?: string;
  /** Present if something was too large and is cut or left out here. `readOutcome` gives the whole. */
  reference?: string;
};

/** Where calls are saved. Every worker of a task queue needs the same one. A key has only letters, digits and dashes. */
export type CallStore = {
  /** Whole or not at all, also over an earlier value. */
  put(key: string, value: Uint8Array): Promise<void>;
  /** Gives `undefined` only if there is no such key. */
  get(key: string): Promise<Uint8Array | undefined>;
  /** A key that is not there is no error. */
  delete(key: string): Promise<void>;
};
