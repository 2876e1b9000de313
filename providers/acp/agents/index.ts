import {entryOf} from '../../tables.js';
import {claudeAgentAcp} from './claude-agent-acp.js';
import {codexAcp, maybeCodex} from './codex-acp.js';
import type {Dialect} from './dialect.js';
import {geminiCli} from './gemini-cli.js';
import {openCode} from './opencode.js';
import {qwenCode} from './qwen-code.js';

const DIALECTS: Record<string, Dialect> = {
  '@agentclientprotocol/claude-agent-acp': claudeAgentAcp,
  '@agentclientprotocol/codex-acp': codexAcp,
  'gemini-cli': geminiCli,
  'qwen-code': qwenCode,
  OpenCode: openCode,
};

/** By the name in `agentInfo`. */
export function dialectOf(name: unknown): Dialect {
  return entryOf(DIALECTS, name) ?? maybeCodex;
}
