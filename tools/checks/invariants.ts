// Breaks each invariant on purpose, one change at a time in a copy of the tree, and shows that a test and the simulation notice.
// Arguments choose invariants by a part of their name. Only sources are changed and nothing is built again,
// so the guardian, which signals real processes, always runs sound code.
import {cpSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {execa} from 'execa';

const APPROVALS = 'test/registry/approvals.test.ts';
const HISTORY = 'test/outcome/history.test.ts';
const CALL = 'test/call/invariants.test.ts';
const SCOPE = 'test/call/scope.test.ts';
const TURN = 'test/call/turn-faults.test.ts';
/** Its table records signals. A change to whom we signal must meet no other test: it would kill bystanders. */
const MADE_UP_TABLE = 'test/process/made-up-table.test.ts';

const SIMULATION: Way['test'] = ['test/tools/simulation.test.ts', 'simulated calls keep'];

/** `from` stands once in that file, whose path starts at src/. */
type Way = {edit: [file: string, from: string, to: string]; test: [file: string, partOfName: string]};
type Change = Pick<Way, 'test'> & Record<'invariant' | 'name' | 'path' | 'sound' | 'broken', string>;
type Report = {testResults: {assertionResults: {status: string; fullName: string}[]}[]};

const INVARIANTS: Record<string, Record<string, Way>> = {
  Total: {
    'an internal error escapes': {
      edit: [
        'call/scope.ts',
        '      this.log.fail(error);\n    }\n  }\n\n  /** Runs every',
        '      process.nextTick(() => { throw error; });\n    }\n  }\n\n  /** Runs every',
      ],
      test: [SCOPE, 'a throw as the stage turn begins'],
    },
    "an observer's error escapes": {
      edit: ['log/call-log.ts', 'if (!this.decided.isOpen) this.fail(error);\n        }', 'throw error;\n        }'],
      test: [CALL, 'a fault in the bridge itself'],
    },
    'a settled call takes more facts': {
      edit: ['log/call-log.ts', 'if (this.#isSettled) return;', ''],
      test: [CALL, 'a call that has settled'],
    },
    "the agent's death gives no verdict": {
      edit: ['outcome/rules/turn.ts', "case 'gone':", "case 'never':"],
      test: [HISTORY, 'the first verdict decides'],
    },
  },
  Bounded: {
    'the deadline fires late': {
      edit: ['call/deadline.ts', 'clock.after(this.leftOf(reason),', 'clock.after(this.leftOf(reason) * 3,'],
      test: [CALL, 'set for its deadline'],
    },
    'a release that hangs is waited for': {
      edit: ['call/scope.ts', 'await unlessOverrun(budget, releasing)', 'await releasing'],
      test: [SCOPE, 'a release that never ends'],
    },
    'a polite step takes the whole budget': {
      edit: ['process/ladder.ts', 'this.#stepEnd() - this.#clock.now(), running', 'budget.ms, running'],
      test: ['test/process/ladder.test.ts', 'when every step before it is ignored'],
    },
    'a hung process table is waited for': {
      edit: ['process/ladder.ts', 'over.unless(range.look())', 'within(this.#clock, 2000, range.look())'],
      test: ['test/process/ladder.test.ts', 'when the table hangs half way'],
    },
  },
  'The answer survives': {
    'streamed text is dropped': {
      edit: ['outcome/transcript.ts', 'this.#answer ?? this.#streamed', 'this.#answer ?? new TextBuffer()'],
      test: [TURN, 'the streamed text survives'],
    },
    'a failed teardown fails the turn': {
      edit: ['outcome/fold.ts', 'ok: false, turn: verdict.turn,', "ok: false, turn: 'failed',"],
      test: [HISTORY, 'whatever becomes of the processes'],
    },
    'a timeout wipes the text': {
      edit: [
        'outcome/fold.ts',
        '    timings: {',
        "    ...(history.verdict?.turn === 'timed-out' && {text: ''}), timings: {",
      ],
      test: [HISTORY, 'survives every ending'],
    },
  },
  'First verdict wins': {
    'the last verdict wins': {
      edit: [
        'outcome/history.ts',
        'this.#verdict ??= this.#finalVerdict;',
        'this.#verdict = this.#stop ?? this.#verdict ?? this.#finalVerdict;',
      ],
      test: [HISTORY, 'is never changed by a later fact'],
    },
    'a timer goes before unread frames': {
      edit: ['log/call-log.ts', 'this.catchUp()', 'Promise.resolve()'],
      test: [CALL, 'written but unread'],
    },
  },
  'No guessing': {
    'exit code 0 completes the turn': {
      edit: [
        'outcome/rules/turn.ts',
        "case 'gone':",
        "case 'exit': return fact.code === 0 ? COMPLETED : undefined; case 'gone':",
      ],
      test: [TURN, 'exit code 0 is not a completed turn'],
    },
    'a range is empty until shown otherwise': {
      edit: ['outcome/ranges.ts', "range: 'unobservable',", "range: 'empty',"],
      test: [HISTORY, 'no scan confirmed empty'],
    },
    'an unreadable table is an empty one': {
      edit: ['process/posix/scanned-range.ts', '{members: [], doubt: messageOf(error)}', '{members: []}'],
      test: [MADE_UP_TABLE, 'cannot be read'],
    },
  },
  'No bystanders': {
    'identity is not read again': {
      edit: ['process/posix/scanned-range.ts', 'row?.alive ? row.startedAt !== startedAt :', 'row?.alive ? false :'],
      test: [MADE_UP_TABLE, 'changes hands'],
    },
    'a token matches by its start': {
      edit: [
        'process/posix/scanned-range.ts',
        'row.marks.includes(this.token)',
        'row.marks.join().includes(this.token)',
      ],
      test: [MADE_UP_TABLE, 'only begins like ours'],
    },
    'a reused group counts as ours': {
      edit: ['process/posix/scanned-range.ts', '!reused && ', ''],
      test: [MADE_UP_TABLE, "now has the root's pid"],
    },
  },
  'The host is unharmed': {
    'the deadline timer stays armed': {
      edit: ['call/deadline.ts', 'scope.defer(() => call.time.stop());', ''],
      test: [CALL, 'leaves no long timer'],
    },
    'the abort listener stays': {
      edit: ['call/deadline.ts', "signal?.removeEventListener('abort', onAbort)", 'undefined'],
      test: [CALL, 'no listener on its signal'],
    },
    "a listener's rejection is unhandled": {
      edit: ['call/handle.ts', 'result.catch(blame);', ';'],
      test: [CALL, 'rejection is a warning'],
    },
  },
  'ok is earned': {
    'a denial is not listed': {
      edit: [
        'outcome/transcript.ts',
        "fact.type === 'denial' || !(fact.allowed || fact.isWithdrawn)",
        "fact.type === 'denial'",
      ],
      test: [APPROVALS, 'runs out after approvalMs'],
    },
    'the check is left out': {
      edit: ['call/stages/check.ts', 'spec.check !== undefined', 'false'],
      test: ['test/workspace/check.test.ts', 'a check that fails fails the turn'],
    },
  },
  'A lower level is never looser': {
    'no answer is a yes': {
      edit: ['agent/approval.ts', 'allowed = answer === true', 'allowed = answer !== false'],
      test: [APPROVALS, 'too long to show'],
    },
    'Codex may always write': {
      edit: ['../providers/codex/permissions.ts', 'BUILT_IN_PROFILE[permissions]', "':workspace'"],
      test: ['test/providers/codex/real.test.ts', 'a patch that read-only refused'],
    },
  },
  "The user's work is never lost": {
    'the prompt goes out before the first snapshot': {
      edit: ['call/turn/talk.ts', 'await scope.until(call.snapshots.taken)', 'void 0'],
      test: ['test/workspace/unseen.test.ts', 'waits for the first snapshot'],
    },
  },
  'What lands is what passed': {
    'a review of another patch counts': {
      edit: ['call/stages/review.ts', 'each.patch === patch && each.key === key', 'each.key === key'],
      test: ['test/tasks/rounds.test.ts', 'go back to the same session'],
    },
    'a landing runs no check': {
      edit: [
        'outcome/next.ts',
        'landing[landing.indexOf(name) + 1] ?? landing[0]',
        "name === 'rebase' ? 'land' : landing[0]",
      ],
      test: ['test/tasks/landing.test.ts', 'runs on the very tree that lands'],
    },
  },
};

function copyTree(): string {
  const tree = mkdtempSync(join(tmpdir(), 'break-invariants-'));
  const parts = [
    'src',
    'providers',
    'test',
    'tools',
    'fixtures',
    'dist',
    'package.json',
    'tsconfig.json',
    'vitest.config.ts',
  ];
  for (const part of parts) cpSync(part, join(tree, part), {recursive: true});
  symlinkSync(realpathSync('node_modules'), join(tree, 'node_modules'));
  return tree;
}

/** The names of the tests that failed. One that did not run is an error, so a change that cannot load counts for nothing. */
async function failuresOf(tree: string, tests: Way['test'][]): Promise<string[]> {
  const report = join(tree, 'report.json');
  rmSync(report, {force: true});
  const files = [...new Set(tests.map(([file]) => file))];
  const names = tests.map(([, name]) => name);
  // Some changes make a call hang, which is how they are noticed.
  const patience = ['--testTimeout=20000', '--hookTimeout=5000'];
  const flags = ['-t', names.join('|'), ...patience, '--reporter=json', `--outputFile=${report}`];
  // The gate's few worlds would miss a rare break.
  const env = {FUZZ_TIMES: '3'};
  await execa('node_modules/.bin/vitest', ['run', ...files, ...flags], {cwd: tree, env, reject: false});
  const results = (JSON.parse(readFileSync(report, 'utf8')) as Report).testResults.flatMap(
    file => file.assertionResults,
  );
  const ran = results.filter(({status}) => status === 'passed' || status === 'failed');
  const missing = names.find(name => !ran.some(({fullName}) => fullName.includes(name)));
  if (missing) throw new Error(`No test named "${missing}" ran. Was it renamed, or does the change not compile?`);
  return ran.filter(({status}) => status === 'failed').map(({fullName}) => fullName);
}

function prepared(
  tree: string,
  {invariant, name, edit: [file, from, to], test}: Way & {invariant: string; name: string},
): Change {
  if (invariant === 'No bystanders' && test[0] !== MADE_UP_TABLE) {
    throw new Error(`"${name}" could kill bystanders. Try it only against ${MADE_UP_TABLE}.`);
  }
  const path = join(tree, 'src', file);
  const sound = readFileSync(path, 'utf8');
  const parts = sound.split(from);
  if (parts.length !== 2)
    throw new Error(`src/${file} has ${parts.length - 1} of "${from}", not one. Update "${name}".`);
  return {invariant, name, test, path, sound, broken: parts.join(to)};
}

const wanted = process.argv.slice(2).map(word => word.toLowerCase());
const tree = copyTree();
try {
  const changes = Object.entries(INVARIANTS)
    .filter(([invariant]) => wanted.length === 0 || wanted.some(word => invariant.toLowerCase().includes(word)))
    .flatMap(([invariant, ways]) =>
      Object.entries(ways).map(([name, way]) => prepared(tree, {invariant, name, ...way})),
    );
  if (changes.length === 0) throw new Error(`Name one of: ${Object.keys(INVARIANTS).join(', ')}.`);
  const [failing] = await failuresOf(tree, [...changes.map(({test}) => test), SIMULATION]);
  if (failing) throw new Error(`"${failing}" fails with nothing broken. Fix that first.`);

  console.log('| invariant | change | test that failed | broken in the simulation |\n|---|---|---|---|');
  let noticed = 0;
  for (const {invariant, name, test, path, sound, broken} of changes) {
    writeFileSync(path, broken);
    const failures = await failuresOf(tree, [test, SIMULATION]);
    writeFileSync(path, sound);
    const failed = failures.find(failure => !failure.startsWith(SIMULATION[1]));
    const simulated = failures.flatMap(failure =>
      failure.startsWith(SIMULATION[1]) ? failure.replace(/.*: /, '') : [],
    );
    if (failed && simulated.length > 0) noticed++;
    console.log(`| ${invariant} | ${name} | ${failed ?? 'NONE'} | ${simulated.join(', ') || 'NONE'} |`);
  }
  console.log(`\n${noticed} of ${changes.length} changes were noticed by both.`);
  if (noticed < changes.length) process.exitCode = 1;
} finally {
  rmSync(tree, {recursive: true, force: true});
}
