export {readCodexLog} from './codex-log/processes.js';
export {type LogReplay, replayCodexLog} from './codex-log/replay.js';
export {CAVEAT, describeLogReplay, describeProcess} from './codex-log/report.js';
export {isCodexLog} from './codex-log/rows.js';
