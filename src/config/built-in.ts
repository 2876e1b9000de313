import {claudeCode} from '../../providers/claude-code/index.js';
import {codex} from '../../providers/codex/index.js';
import type {AgentOptions, Provider} from '../contract.js';

export const BUILT_IN: Readonly<Record<string, (options?: AgentOptions) => Provider>> = {
  codex,
  'claude-code': claudeCode,
};
