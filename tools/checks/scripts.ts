// Runs the npm scripts that are its arguments, and ends with one line that counts their tests. They run one after the
// other, so that none of them is the load under which another keeps a time limit.
import {existsSync, mkdtempSync, readFileSync, rmSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {execaSync} from 'execa';

type Counts = Record<'numPassedTests' | 'numFailedTests' | 'numPendingTests', number>;

const {scripts} = JSON.parse(readFileSync('package.json', 'utf8'));

/** Those that make the script write its counts, if it has tests. */
function flagsFor(script: string, report: string): string[] {
  if (script === 'check:windows') return ['--report', report];
  const isVitest = script === 'check:macos' || scripts[script]?.includes('vitest');
  return isVitest ? ['--reporter=default', '--reporter=json', `--outputFile.json=${report}`] : [];
}

function run(script: string, report: string): Counts {
  const {failed, durationMs} = execaSync('npm', ['run', script, '--', ...flagsFor(script, report)], {
    stdio: 'inherit',
    reject: false,
  });
  console.log(`npm run ${script} ${failed ? 'failed' : 'passed'} in ${Math.round(durationMs / 1000)} s.`);
  const alone = {numPassedTests: failed ? 0 : 1, numFailedTests: 0, numPendingTests: 0};
  const counts: Counts = existsSync(report) ? JSON.parse(readFileSync(report, 'utf8')) : alone;
  // A script that fails without a failed test, as when it crashes, counts as one failure.
  return {...counts, numFailedTests: counts.numFailedTests || Number(failed)};
}

const reports = mkdtempSync(join(tmpdir(), 'bridge-reports-'));
const all = process.argv.slice(2).map((script, index) => run(script, join(reports, `${index}.json`)));
rmSync(reports, {recursive: true});
const total = (kind: keyof Counts): number => all.reduce((sum, counts) => sum + counts[kind], 0);
const [failed, skipped] = [total('numFailedTests'), total('numPendingTests')];
console.log(`${total('numPassedTests')} passed, ${failed} failed${skipped ? `, ${skipped} skipped` : ''}`);
process.exitCode = failed > 0 ? 1 : 0;
