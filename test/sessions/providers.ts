import {claudeCode} from '../../providers/claude-code/index.js';
import {codex} from '../../providers/codex/index.js';
import {claudeBin, codexBin} from '../rig/real-agents.js';

export const PROVIDERS = {
  codex: ({env}) => codex({bin: codexBin, env, inheritEnv: false}),
  'claude-code': ({env}) => claudeCode({bin: claudeBin, env, inheritEnv: false}),
};
