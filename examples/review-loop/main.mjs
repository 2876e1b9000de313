import {parseArgs} from 'node:util';
import {createBridge} from 'subagent-bridge';
import {reviewLoop} from './loop.mjs';

const text = fallback => ({type: 'string', default: fallback});
const options = {cwd: text('.'), rounds: text('5'), writer: text('codex'), reviewer: text('claude-code')};
const {values, positionals} = parseArgs({options, allowPositionals: true});
const [name, task] = positionals;
const rounds = Number(values.rounds);
if (positionals.length !== 2 || !Number.isInteger(rounds) || rounds < 1) {
  console.error(
    'Usage: node main.mjs <name> <task> [--cwd DIR] [--rounds N] [--writer PROVIDER] [--reviewer PROVIDER]',
  );
  process.exit(2);
}

async function onCall(call, {isOld}) {
  const {turn, error} = await call.outcome;
  console.error(`${call.id}: ${error?.code ?? turn}${isOld ? ' (from the journal)' : ''}`);
}

const bridge = createBridge();
try {
  const result = await reviewLoop({...values, bridge, name, task, rounds, onCall});
  console.log(JSON.stringify(result));
  process.exitCode = result.approved ? 0 : 1;
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  await bridge.close();
}
