// Runs calls in one long-lived host, each with a fault and perhaps a blow.
import {mkdtempSync, realpathSync, rmSync, writeFileSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {inspect} from 'node:util';
import {growthFindings, judge} from './checks.js';
import {startHost} from './host-handle.js';
import {unsettledIn} from './journal.js';
import {planOf} from './plan.js';
import {Tally} from './tally.js';
import {runTrial} from './trial.js';
import type {Plan, Trial} from './types.js';

export type Run = {seed: string; only: string; sabotage?: boolean; calls: number; call?: number; parallel: number};

/** Says whether nothing was found. */
export async function chaosOfCalls(flags: Run): Promise<boolean> {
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
      if (call !== undefined) console.log(observed(plan, trial));
      else if (verdict.findings.length > 0 && !flags.sabotage) console.log(`observed: ${keep(observed(plan, trial))}`);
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
  return tally.isClean && !isStopping;
}

function observed(plan: Plan, trial: Trial): string {
  return inspect({...plan, expected: plan.expected.ends, trial}, {depth: 6, maxStringLength: 4000});
}

/** A race may not come again. Gives the file. */
function keep(text: string): string {
  const file = join(mkdtempSync(join(tmpdir(), 'chaos-finding-')), 'observed.txt');
  writeFileSync(file, text);
  return file;
}
