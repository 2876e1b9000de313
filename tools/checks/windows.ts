// Installs the package for Windows and runs test/windows against it: on Windows itself, and elsewhere under Wine.
import {cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {parseArgs} from 'node:util';
import {execaSync} from 'execa';
import {setUpWine} from './wine.js';

/** The newest that start under Wine. Later versions of Codex unlock a file twice, which Wine refuses. */
const AGENTS = ['@openai/codex@0.149.1', '@anthropic-ai/claude-code@2.1.358'];

const {values, positionals} = parseArgs({
  options: {agents: {type: 'boolean', default: false}, report: {type: 'string'}},
  allowPositionals: true,
});
const scratch = mkdtempSync(join(tmpdir(), 'bridge-windows-'));
try {
  const wine = process.platform === 'win32' ? undefined : setUpWine(scratch, values.agents);
  console.log(wine ? `Under ${wine.version}` : 'On Windows');
  const cwd = join(wine?.drive ?? scratch, 'An App (é)');
  installInto(cwd);
  const isChosen = (name: string): boolean =>
    positionals.length > 0
      ? positionals.some(part => name.includes(part))
      : values.agents || !name.startsWith('agents');
  const files = readdirSync('test/windows').filter(name => name.endsWith('.check.mjs') && isChosen(name));
  const reporters = ['spec', 'stdout', 'tap', 'report.tap'].map(
    (word, at) => `--test-reporter${at % 2 ? '-destination' : ''}=${word}`,
  );
  const args = [
    '--test',
    '--test-concurrency=2',
    '--test-timeout=180000',
    ...reporters,
    ...files.map(name => `test/windows/${name}`),
  ];
  process.exitCode = wine
    ? wine.node(args, cwd, {UNDER_WINE: wine.version})
    : execaSync(process.execPath, args, {cwd, stdio: 'inherit', reject: false}).exitCode;
  if (values.report) writeReport(readFileSync(join(cwd, 'report.tap'), 'utf8'), values.report);
} finally {
  rmSync(scratch, {recursive: true, force: true, maxRetries: 5});
}

function installInto(cwd: string): void {
  mkdirSync(cwd);
  const tarball = execaSync('npm', ['pack', '--silent', '--ignore-scripts', '--pack-destination', scratch])
    .stdout.split('\n')
    .at(-1);
  writeFileSync(join(cwd, 'package.json'), '{}');
  const forWindows = process.platform === 'win32' ? [] : ['--os=win32', '--ignore-scripts', '--no-bin-links'];
  const packages = [join(scratch, tarball ?? ''), ...(values.agents ? AGENTS : [])];
  execaSync('npm', ['install', '--no-audit', '--no-fund', ...forWindows, ...packages], {cwd});
  for (const part of ['test/windows', 'fixtures']) cpSync(part, join(cwd, part), {recursive: true});
}

/** With the names that Vitest's report has. */
function writeReport(tap: string, path: string): void {
  const count = (kind: string): number => Number(new RegExp(`^# ${kind} (\\d+)`, 'm').exec(tap)?.[1]);
  const counts = {
    numPassedTests: count('pass'),
    numFailedTests: count('fail') + count('cancelled'),
    numPendingTests: count('skipped'),
  };
  writeFileSync(path, JSON.stringify(counts));
}
