// Counts a run, and words its report.
import {CHECKS} from './checks.mjs';

const mib = bytes => (bytes / 1024 / 1024).toFixed(1);
const listed = counts =>
  [...counts]
    .sort(([a], [b]) => a.localeCompare(b))
    .map(([name, n]) => `${name} ${n}`)
    .join(', ');
const add = (counts, name) => counts.set(name, (counts.get(name) ?? 0) + 1);

export class Tally {
  calls = 0;
  decoys = 1;
  samples = [];
  #findings = new Map();
  #faults = new Set();
  #families = new Map();
  #blows = new Map();
  #endings = new Map();
  #excused = [];

  get isClean() {
    return this.#findings.size === 0;
  }

  find([check, detail], where) {
    add(this.#findings, check);
    console.log(`FAILED ${check}: ${where}: ${detail}`);
  }

  count({fault, blow}, {wasStruck, decoys}, {ending, timing}) {
    this.calls++;
    this.decoys += decoys;
    this.#faults.add(fault);
    add(this.#families, fault.split('-')[0]);
    add(this.#endings, ending);
    if (wasStruck || ['cancel', 'deadline'].includes(blow?.kind)) add(this.#blows, blow.kind);
    if (timing?.overMs > 0 && timing.overMs <= timing.allowedMs) this.#excused.push(timing);
  }

  report(seed, seconds) {
    const most = field => Math.max(0, ...this.#excused.map(timing => timing[field]));
    const total = this.#excused.reduce((sum, {overMs}) => sum + overMs, 0);
    return [
      `${this.calls} calls, seed ${seed}, ${seconds} s, ${this.decoys} decoys`,
      `faults (${this.#faults.size} kinds): ${listed(this.#families)}`,
      `blows that landed: ${listed(this.#blows)}`,
      `endings: ${listed(this.#endings)}`,
      `past the bound while the event loop did not turn: ${this.#excused.length} calls, ${total} ms in all, ${most('overMs')} ms at most`,
      `  of those, excused only if the host's own CPU time counts: ${this.#excused.filter(({wasBusy}) => wasBusy).length}`,
      `heap and buffers, MiB: ${this.samples.map(({bytes}) => mib(bytes)).join(' ')}`,
      `resident, MiB: ${this.samples.map(({rss}) => mib(rss)).join(' ')}`,
      `descriptors: ${this.samples.map(({descriptors}) => descriptors).join(' ')}`,
      ...Object.entries(CHECKS).map(([check, words]) => `${words}: ${this.#findings.get(check) ?? 0}`),
    ].join('\n');
  }
}
