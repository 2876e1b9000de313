// A process that imports the library and exits. `npm run bench import [rounds]`
import {execFileSync} from 'node:child_process';
import {ROOT} from '../programs.js';
import {compare, printTarget} from './rig/interleave.js';

const script = (code: string) => () =>
  execFileSync(process.execPath, ['--input-type=module', '--eval', code], {cwd: ROOT, env: {}});

const contenders = {
  'Node alone': script(''),
  library: script("import 'subagent-bridge'"),
  'Codex SDK': script("import '@openai/codex-sdk'"),
  'Claude SDK': script("import '@anthropic-ai/claude-agent-sdk'"),
};
const medians = await compare(contenders, Number(process.argv[2] ?? 30));
printTarget('library / Node alone', medians.library / medians['Node alone'], {atMost: 2});
