/** What a contender is asked to do. */
export type Job = {
  bin: string;
  cwd: string;
  prompt: string;
  timeoutMs: number;
  sandboxed?: boolean;
  leavesEarly?: boolean;
};

export type AgentName = 'codex' | 'claude' | 'codex-acp';

/** One call through one library. It rejects if the call fails. */
export type Client = (
  job: Job & {agent: AgentName},
  cancel: AbortSignal,
  onText: (text: string) => void,
) => Promise<void>;
