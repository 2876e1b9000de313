export {readCodexLog} from './processes.js';
export {type LogReplay, replayCodexLog} from './replay.js';
export {CAVEAT, describeLogReplay, describeProcess} from './report.js';
export {isCodexLog} from './rows.js';
