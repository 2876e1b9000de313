// npm run chaos -- [--calls N] [--seed S] [--call NUMBER] [--only FAULT] [--parallel N] [--sabotage]
import {mkdtempSync, realpathSync, rmSync, writeFileSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {parseArgs} from 'node:util';
import {growthFindings, judge} from './checks.mjs';
import {FAULTS} from './faults/index.mjs';
import {startHost} from './host-handle.mjs';
import {planOf} from './plan.mjs';
import {Tally} from './tally.mjs';
import {runTrial} from './trial.mjs';

function refuse(message) {
  console.error(`${message} See docs/chaos.md.`);
  process.exit(2);
}

function readFlags() {
  const text = {type: 'string'};
  const options = {calls: text, seed: text, call: text, only: text, parallel: text, sabotage: {type: 'boolean'}};
  const {values} = parseArgs({options});
  const whole = (name, least, fallback) => {
    if (values[name] === undefined) return fallback;
    if (/^\d+$/.test(values[name]) && Number(values[name]) >= least) return Number(values[name]);
    throw new Error(`--${name} takes a whole number, ${least} or more.`);
  };
  const {seed = '1', only = '', sabotage} = values;
  if (!FAULTS.some(({name}) => name.startsWith(only))) throw new Error(`No fault's name begins with "${only}".`);
  return {
    seed,
    only,
    sabotage,
    calls: whole('calls', 1, 1000),
    call: whole('call', 0),
    parallel: whole('parallel', 1, 16),
  };
}

if (process.platform !== 'linux') refuse('The checks read /proc, so they need Linux.');
const flags = await (async () => readFlags())().catch(error => refuse(error.message));
const {seed, only, call} = flags;
const numbers = call === undefined ? Array.from({length: flags.calls}, (_, number) => number) : [call];

const startedAt = Date.now();
const root = realpathSync(mkdtempSync(join(tmpdir(), 'chaos-')));
writeFileSync(join(root, 'not-executable'), '');
const host = await startHost(root, join(root, 'state'), flags.sabotage);
const tally = new Tally();
let isStopping = false;
let isHostDead = false;
host.exited.then(() => {
  isHostDead = true;
});
// The calls under way are seen to their end, so that nothing stays frozen.
process.on('SIGINT', () => {
  isStopping = true;
});

async function work(queue) {
  while (queue.length > 0 && !isStopping && !isHostDead) {
    const plan = planOf(seed, queue.shift(), only);
    const trial = await runTrial(plan, root, host);
    const verdict = judge(plan, trial);
    tally.count(plan, trial, verdict);
    const again = `--seed ${seed}${only && ` --only ${only}`} --call ${plan.number}`;
    for (const finding of verdict.findings)
      tally.find(finding, `${again} (${plan.fault}, ${plan.blow?.kind ?? 'no blow'})`);
    if (verdict.note) console.log(`note: ${again}: ${verdict.note}`);
    if (call !== undefined)
      console.dir({...plan, expected: plan.expected.ends, trial}, {depth: 6, maxStringLength: 4000});
  }
}

// The host is measured at rest after each round. The first fifth of the run is its warm-up.
const rounds = numbers.length >= 1000 ? 10 : 2;
const roundSize = Math.ceil(numbers.length / rounds);
while (numbers.length > 0 && !isStopping && !isHostDead) {
  const queue = numbers.splice(0, roundSize);
  await Promise.all(Array.from({length: flags.parallel}, () => work(queue)));
  const sample = await Promise.race([host.ask('measure'), host.exited.then(() => undefined)]);
  if (sample) tally.samples.push(sample);
  if (rounds > 2) console.error(`${tally.calls} calls, ${Math.round((Date.now() - startedAt) / 1000)} s`);
}

const warm = tally.samples[Math.ceil(rounds / 5) - 1];
const findings = warm ? [...growthFindings(warm, tally.samples.at(-1))] : [];
const harm = host.harmToDecoy();
if (harm) findings.push(['bystander', harm]);
if (!(await host.dismiss())) findings.push(['host', 'it crashed, or did not exit by itself']);
for (const finding of findings) tally.find(finding, 'the long-lived host');
rmSync(root, {recursive: true, force: true});
console.log(tally.report(seed, Math.round((Date.now() - startedAt) / 1000)));
process.exitCode = tally.isClean && !isStopping ? 0 : 1;
