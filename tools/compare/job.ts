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

/** What the caller learns. `answer` is what the library itself gives as the final one, and `files` what it says has changed. */
export type News = {text?: string; answer?: string; files?: string[]};

/** One call through one library. It rejects if the call fails. */
export type Client = (job: Job & {agent: AgentName}, cancel: AbortSignal, tell: (news: News) => void) => Promise<void>;
