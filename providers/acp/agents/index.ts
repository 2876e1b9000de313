import {entryOf} from '../protocol.js';
import {claudeAgentAcp} from './claude-agent-acp.js';
import {codexAcp} from './codex-acp.js';
import type {Dialect} from './dialect.js';
import {geminiCli} from './gemini-cli.js';
import {qwenCode} from './qwen-code.js';

const DIALECTS: Record<string, Dialect> = {
  '@agentclientprotocol/claude-agent-acp': claudeAgentAcp,
  '@agentclientprotocol/codex-acp': codexAcp,
  'gemini-cli': geminiCli,
  'qwen-code': qwenCode,
  OpenCode: {stopsAtDenial: true},
};

/** By the name in `agentInfo`. Codex's marks are read in any other agent too, since its adapter has forks. */
export function dialectOf(name: unknown): Dialect {
  return entryOf(DIALECTS, name) ?? {listen: codexAcp.listen};
}
