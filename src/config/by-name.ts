/** An ACP agent that needs no config. Its name is that of its program, which is looked for on PATH and never installed. */
type Known = {
  /** What makes it speak ACP. */
  leadingArgs: string[];
  /** Its npm package. Only those that have been tested have one here. */
  from?: string;
};

const KNOWN = new Map<string, Known>(
  Object.entries({
    gemini: {leadingArgs: ['--acp'], from: '@google/gemini-cli'},
    opencode: {leadingArgs: ['acp'], from: 'opencode-ai'},
    qwen: {leadingArgs: ['--acp'], from: '@qwen-code/qwen-code'},
    'claude-agent-acp': {leadingArgs: [], from: '@agentclientprotocol/claude-agent-acp'},
    'codex-acp': {leadingArgs: [], from: '@agentclientprotocol/codex-acp'},
    auggie: {leadingArgs: ['--acp']},
    cline: {leadingArgs: ['--acp']},
    copilot: {leadingArgs: ['--acp', '--stdio']},
    'cursor-agent': {leadingArgs: ['acp']},
    devin: {leadingArgs: ['acp']},
    goose: {leadingArgs: ['acp']},
    grok: {leadingArgs: ['agent', 'stdio']},
    kilo: {leadingArgs: ['acp']},
    kimi: {leadingArgs: ['acp']},
    qodercli: {leadingArgs: ['--acp']},
    'vibe-acp': {leadingArgs: []},
  }),
);

export const KNOWN_NAMES: readonly string[] = [...KNOWN.keys()];

export const ALIASES: ReadonlyMap<string, string> = new Map([['claude', 'claude-code']]);

export function knownAgent(
  name: string,
): {type: 'acp'; bin: string; leadingArgs: string[]; install?: string} | undefined {
  const known = KNOWN.get(name);
  const install = known?.from && `Install it with "npm i -g ${known.from}".`;
  return known && {type: 'acp', bin: name, leadingArgs: known.leadingArgs, install};
}
