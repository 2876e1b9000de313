// The part of dsh that the plugin uses. It is declared here so that the package depends on no version of dsh.
import type {ModelTask} from '../tools/requests.js';

export type Block = {type: string; text?: string};
export type Agent = {session?: {header?: {id?: string; cwd?: string}}};
export type Execution = {name: string; agent?: Agent; signal: AbortSignal};

export type SubagentRequest = {
  label?: string;
  prompt: readonly Block[];
  parent: Agent;
  signal: AbortSignal;
  cwd?: string;
  /** Our own addition, which dsh passes on from the tool to the provider. */
  choices?: Omit<ModelTask, 'provider' | 'prompt'>;
};

export type SubagentResult = {output: Block[]; stopReason: 'completed' | 'error' | 'aborted'; diagnostic?: string};
export type SubagentRun = {
  id: string;
  localAgent: undefined;
  result: Promise<SubagentResult>;
  dispose(): Promise<void>;
};

export type SubagentProvider = {
  name: string;
  inheritsParentContext: boolean;
  capabilities: Record<string, boolean>;
  start(request: SubagentRequest): Promise<SubagentRun>;
};

export type Tool = {
  name: string;
  description: string;
  parameters: object;
  output: {schema: object; render(input: unknown, value: string): Block[]};
  isConcurrencySafe(): boolean;
  execute(input: unknown, exec: Execution): Promise<string>;
};

export type Context = {
  subagents: {
    registerProvider(provider: SubagentProvider): () => unknown;
    getProvider(name: string): unknown;
    /** Gone from 0.2.1-alpha.2 on. */
    start?(name: string, request: SubagentRequest): Promise<SubagentRun>;
  };
  tools: {
    register(tool: Tool): () => unknown;
    get(name: string, agent?: Agent): {timeoutMs?: number} | undefined;
  };
  logger: {warn(format: string, ...values: unknown[]): void};
  on(event: 'tools/execute', wrapper: (exec: Execution, next: () => Promise<unknown>) => unknown): unknown;
  on(event: 'subagent/provider-removed' | 'tools/change', listener: () => void): unknown;
  effect(setUp: () => () => unknown): unknown;
};

export function textOf(blocks: readonly Block[]): string {
  return blocks.flatMap(({type, text}) => (type === 'text' && text ? text : [])).join('\n');
}
