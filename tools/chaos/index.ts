// npm run chaos -- [--calls N] [--seed S] [--call NUMBER] [--only FAULT] [--parallel N] [--sabotage]
import {mkdtempSync, realpathSync, rmSync, writeFileSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {parseArgs} from 'node:util';
import {growthFindings, judge} from './checks.js';
import {FAULTS} from './faults/index.js';
import {startHost} from './host-handle.js';
import {unsettledIn} from './journal.js';
import {planOf} from './plan.js';
import {Tally} from './tally.js';
import {runTrial} from './trial.js';

function refuse(message: string): never {
  console.error(`${message} See docs/chaos.md.`);
  process.exit(2);
}

function readFlags(): {seed: string; only: string; sabotage?: boolean; calls: number; call?: number; parallel: number} {
  const text = {type: 'string'} as const;
  const options = {
    calls: text,
    seed: text,
    call: text,
    only: text,
    parallel: text,
    sabotage: {type: 'boolean'},
  } as const;
  const {values} = parseArgs({options});
  const whole = (name: 'calls' | 'call' | 'parallel', least: number): number | undefined => {
    if (values[name] === undefined) return undefined;
    if (/^\d+$/.test(values[name]) && Number(values[name]) >= least) return Number(values[name]);
    throw new Error(`--${name} takes a whole number, ${least} or more.`);
  };
  const {seed = '1', only = '', sabotage} = values;
  if (!FAULTS.some(({name}) => name.startsWith(only))) throw new Error(`No fault's name begins with "${only}".`);
  return {
    seed,
    only,
    sabotage,
    calls: whole('calls', 1) ?? 1000,
    call: whole('call', 0),
    parallel: whole('parallel', 1) ?? 16,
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

async function work(queue: number[]): Promise<void> {
  while (queue.length > 0 && !isStopping && !isHostDead) {
    const plan = planOf(seed, queue.shift() as number, only);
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
const findings = warm ? [...growthFindings(warm, tally.samples.at(-1) ?? warm)] : [];
const unstored = unsettledIn(host.stateDir);
if (unstored.length > 0) findings.push(['unsettled', `${unstored.length} calls in the journal`]);
const harm = host.harmToDecoy();
if (harm) findings.push(['bystander', harm]);
if (!(await host.dismiss())) findings.push(['host', 'it crashed, or did not exit by itself']);
for (const finding of findings) tally.find(finding, 'the long-lived host');
rmSync(root, {recursive: true, force: true});
console.log(tally.report(seed, Math.round((Date.now() - startedAt) / 1000)));
process.exitCode = tally.isClean && !isStopping ? 0 : 1;
