// One whole call of Claude Code, until its process has exited. `npm run bench claude-code [rounds]`
import {claudeCode} from '../../providers/claude-code/index.js';
import {claudeBin} from '../programs.js';
import {bareClaude} from './rig/bare-claude.js';
import {race} from './rig/race.js';
import {CLAUDE_ENV, claudeSdk} from './rig/sdks.js';

const rounds = Number(process.argv[2] ?? 15);
const rivals = {sdk: claudeSdk, bare: bareClaude};
await race({
  provider: claudeCode,
  bin: claudeBin,
  ...rivals,
  warmUpMs: 1000,
  rounds,
  standbyShare: 0.3,
  extraEnv: CLAUDE_ENV,
});
