// Puts the same faults to the bridge and its peers. Each trial goes to stderr as JSON, and the table to stdout.
import {parseArgs} from 'node:util';
import {contenders} from './contenders.js';
import {faults} from './faults.js';
import {type Trial, tableOf} from './table.js';
import {runTrial} from './trial.js';

if (process.platform !== 'linux') throw new Error('The comparison finds leftovers in /proc. Run it on Linux.');

const {values} = parseArgs({
  options: {
    runs: {type: 'string', default: '3'},
    lanes: {type: 'string', default: '2'},
    'leave-early': {type: 'boolean', default: false},
    fault: {type: 'string', multiple: true, default: Object.keys(faults)},
    contender: {type: 'string', multiple: true, default: Object.keys(contenders)},
  },
});

function count(flag: 'runs' | 'lanes'): number {
  if (!/^[1-9]\d*$/.test(values[flag])) throw new RangeError(`Give --${flag} as a whole number, such as 3.`);
  return Number(values[flag]);
}

function chosen<Value>(flag: 'fault' | 'contender', known: Record<string, Value>): [string, Value][] {
  return values[flag].map(name => {
    if (Object.hasOwn(known, name)) return [name, known[name] as Value];
    throw new RangeError(`There is no ${flag} "${name}". Choose from ${Object.keys(known).join(', ')}.`);
  });
}

const chosenFaults = chosen('fault', faults);
const round = chosenFaults.flatMap(fault =>
  chosen('contender', contenders)
    .filter(([, {hasSandbox}]) => hasSandbox || !fault[1].sandboxed)
    .map(contender => ({fault, contender})),
);
// This may install programs, which would stop the models of the trials that run meanwhile.
for (const [, {command}] of chosen('contender', contenders)) command({bin: '', cwd: '', prompt: '', timeoutMs: 0});
const queue = Array.from({length: count('runs')}, () => round).flat();
const trials: Trial[] = [];

async function runLane(): Promise<void> {
  for (let next = queue.shift(); next; next = queue.shift()) {
    const fault = {...next.fault[1], leavesEarly: values['leave-early']};
    const seen = await runTrial(next.contender[1], fault).catch(error => {
      process.exitCode = 1;
      return {invalid: error.message};
    });
    trials.push({fault: next.fault[0], contender: next.contender[0], ...seen});
    console.error(JSON.stringify(trials.at(-1)));
  }
}

// Trials under way finish, so that their processes and homes are removed.
process.on('SIGINT', () => {
  queue.length = 0;
  process.exitCode = 130;
});
await Promise.all(Array.from({length: count('lanes')}, runLane));
console.log(tableOf(trials, chosenFaults, values.contender));
