import {parseArgs} from 'node:util';
import {createBridge} from 'subagent-bridge';

const text = {type: 'string'};
const options = {
  check: text,
  prepare: text,
  cwd: text,
  agent: {...text, multiple: true, default: ['codex', 'claude-code']},
};
const {values, positionals} = parseArgs({options, allowPositionals: true});
const {agent: agents, ...given} = values;
if (positionals.length !== 1 || !given.check) {
  console.error('Usage: node main.mjs <task> --check COMMAND [--prepare COMMAND] [--cwd DIR] [--agent PROVIDER]...');
  process.exit(2);
}

const bridge = createBridge();
const stop = new AbortController();
process.once('SIGINT', () => stop.abort());
const request = {
  ...given,
  prompt: positionals[0],
  permissions: 'workspace-write',
  worktree: true,
  retries: 1,
  signal: stop.signal,
};
let winner;

async function compete(provider) {
  const outcome = await bridge.run({...request, provider});
  // A check that passed before is no reason to prefer an agent that did nothing.
  if (outcome.ok && outcome.changes?.files.length) {
    winner ??= outcome;
    stop.abort();
  }
  console.error(`${provider}: ${outcome.error?.code ?? 'passed'} (${outcome.id})`);
  if (outcome !== winner && outcome.kind !== 'teardown-failure') await bridge.discard(outcome.id);
}

try {
  await Promise.all(agents.map(compete));
  if (!winner) throw new Error('No agent made changes that pass the check.');
  const {ok, files, conflicts} = await bridge.apply(winner.id);
  if (!ok)
    throw new Error(
      `Nothing was applied, since you have edited ${conflicts.join(', ')}. See ${winner.changes.worktree}.`,
    );
  console.log(`Applied the changes of ${winner.provider}: ${files.join(', ')}`);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  await bridge.close();
}
