// One whole call of Codex, until its process has exited. `npm run bench codex [rounds]`
import {Codex} from '@openai/codex-sdk';
import {codex} from '../../providers/codex/index.js';
import {codexBin} from '../programs.js';
import {bareCodex} from './rig/bare-codex.js';
import {type Job, race} from './rig/race.js';

async function sdk({bin, cwd, env, prompt}: Job): Promise<string> {
  const settings = {workingDirectory: cwd, sandboxMode: 'read-only', skipGitRepoCheck: true} as const;
  const thread = new Codex({codexPathOverride: bin, env}).startThread(settings);
  return (await thread.run(prompt)).finalResponse;
}

const rounds = Number(process.argv[2] ?? 25);
await race({provider: codex, bin: codexBin, sdk, bare: bareCodex, warmUpMs: 500, rounds});
