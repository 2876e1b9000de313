// Counts a run, and words its report.

import {CHECKS} from './checks.js';
import type {Finding, Judgement, Plan, Sample, Timing, Trial} from './types.js';

type Counts = Map<string, number>;

const mib = (bytes: number): string => (bytes / 1024 / 1024).toFixed(1);
const listed = (counts: Counts): string =>
  [...counts]
    .sort(([a], [b]) => a.localeCompare(b))
    .map(([name, n]) => `${name} ${n}`)
    .join(', ');
const add = (counts: Counts, name: string): Counts => counts.set(name, (counts.get(name) ?? 0) + 1);

export class Tally {
  calls = 0;
  decoys = 1;
  samples: Sample[] = [];
  #findings: Counts = new Map();
  #faults = new Set<string>();
  #families: Counts = new Map();
  #blows: Counts = new Map();
  #endings: Counts = new Map();
  #excused: Timing[] = [];
  #edits = {made: 0, warnedOf: 0};

  get isClean(): boolean {
    return this.#findings.size === 0;
  }

  find([check, detail]: Finding, where: string): void {
    add(this.#findings, check);
    console.log(`FAILED ${check}: ${where}: ${detail}`);
  }

  count({fault, blow}: Plan, {wasStruck, decoys, edits}: Trial, {ending, timing}: Judgement): void {
    this.calls++;
    this.decoys += decoys;
    this.#edits = {made: this.#edits.made + edits.made, warnedOf: this.#edits.warnedOf + edits.warnedOf};
    this.#faults.add(fault);
    add(this.#families, fault.replace(/-.*/, ''));
    add(this.#endings, ending);
    if (blow && (wasStruck || ['cancel', 'deadline'].includes(blow.kind))) add(this.#blows, blow.kind);
    if (timing && timing.overMs > 0 && timing.overMs <= timing.allowedMs) this.#excused.push(timing);
  }

  report(seed: string, seconds: number): string {
    const most = Math.max(0, ...this.#excused.map(({overMs}) => overMs));
    const total = this.#excused.reduce((sum, {overMs}) => sum + overMs, 0);
    return [
      `${this.calls} calls, seed ${seed}, ${seconds} s, ${this.decoys} decoys`,
      `faults (${this.#faults.size} kinds): ${listed(this.#families)}`,
      `blows that landed: ${listed(this.#blows)}`,
      `endings: ${listed(this.#endings)}`,
      `edits: ${this.#edits.made}, of which ${this.#edits.warnedOf} in calls that warned of having no patch`,
      `past the bound while the host had no processor: ${this.#excused.length} calls, ${total} ms in all, ${most} ms at most`,
      `heap and buffers, MiB: ${this.samples.map(({bytes}) => mib(bytes)).join(' ')}`,
      `resident, MiB: ${this.samples.map(({rss}) => mib(rss)).join(' ')}`,
      `descriptors: ${this.samples.map(({descriptors}) => descriptors).join(' ')}`,
      ...Object.entries(CHECKS).map(([check, words]) => `${words}: ${this.#findings.get(check) ?? 0}`),
    ].join('\n');
  }
}
