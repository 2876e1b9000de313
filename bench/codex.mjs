// One whole call of Codex, until its process has exited. `npm run bench codex [rounds]`
import {Codex} from '@openai/codex-sdk';
import {codex} from 'subagent-bridge/codex';
import {bareCodex} from './rig/bare-codex.mjs';
import {nativeCodex} from './rig/programs.mjs';
import {race} from './rig/race.mjs';

async function sdk({bin, cwd, env, prompt}) {
  const settings = {workingDirectory: cwd, sandboxMode: 'read-only', skipGitRepoCheck: true};
  const thread = new Codex({codexPathOverride: bin, env}).startThread(settings);
  return (await thread.run(prompt)).finalResponse;
}

const rounds = Number(process.argv[2] ?? 25);
await race({provider: codex, bin: nativeCodex, sdk, bare: bareCodex, warmUpMs: 500, rounds});
