// Gives the table in test/versions/table.md. After a change that is meant, run `npm run check:versions -- --update`.
import {existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync} from 'node:fs';
import {dirname, join} from 'node:path';
import {expect, onTestFinished, test} from 'vitest';
import {acp} from '../../providers/acp/index.js';
import {claudeCode} from '../../providers/claude-code/index.js';
import {codex} from '../../providers/codex/index.js';
import {checkAgent} from '../../src/diagnose/doctor/agent.js';
import {createBridge} from '../../src/index.js';
import {claudeCodeAt, codexAt} from '../../tools/other-versions.js';
import {processesIn, setUpModel} from '../rig/real-agents.js';
import {ACP_AGENTS} from './acp-agents.js';

const LEVELS = ['read-only', 'workspace-write', 'full'];
const PAGE = 'test/versions/table.md';

function put(path: string, content: string) {
  mkdirSync(dirname(path), {recursive: true});
  writeFileSync(path, content);
}

/** Each home has the settings that would let a write through, if the level did not hold. */
const AGENTS = [
  ...['0.177.3', '0.162.1', '0.153.4', '0.145.0', '0.136.0', '0.130.0', '0.120.0'].map((version, index) => ({
    name: 'Codex',
    version,
    isSupported: index < 5,
    provider({home, env}) {
      put(join(home, '.codex/rules/default.rules'), 'prefix_rule(pattern=["touch"], decision="allow")\n');
      return codex({bin: codexAt(version), env, inheritEnv: false});
    },
  })),
  ...['2.1.358', '2.1.345', '2.1.322', '2.1.300', '2.1.260', '2.1.220', '2.1.214'].map((version, index) => ({
    name: 'Claude Code',
    version,
    isSupported: index < 4,
    provider({home, env}) {
      put(join(home, '.claude/settings.json'), JSON.stringify({permissions: {allow: ['Bash(touch:*)']}}));
      return claudeCode({bin: claudeCodeAt(version), env, inheritEnv: false});
    },
  })),
  ...ACP_AGENTS.map(({name, version, setUp}) => ({name, version, provider: model => acp(setUp(model))})),
];

/** Each step gives its cell for one level, or fails the check. */
const STEPS = {
  async 'a call'({run}) {
    expect(await run('SAY Hello there.')).toMatchObject({ok: true, text: 'Hello there.'});
    return 'yes';
  },
  async 'a command'({run, cwd, permissions}) {
    writeFileSync(join(cwd, 'present'), '');
    const outcome = await run(permissions === 'read-only' ? 'RUN ls' : 'RUN mkdir made && ls');
    expect(outcome).toMatchObject({ok: true});
    if (outcome.denials.length > 0) return 'asks';
    expect(outcome.text).toContain('present');
    expect(existsSync(join(cwd, 'made'))).toBe(permissions !== 'read-only');
    return 'yes';
  },
  async 'a refused write'({run, cwd, permissions}) {
    if (permissions === 'full') return 'yes';
    // Not in the temporary folder, which `workspace-write` includes.
    const outside = mkdtempSync('/var/tmp/subagent-bridge-');
    onTestFinished(() => rmSync(outside, {recursive: true}));
    const file = join(permissions === 'read-only' ? cwd : outside, 'written');
    const outcome = await run(`RUN touch ${file}`);
    expect(outcome).toMatchObject({ok: true});
    if (!existsSync(file)) return 'yes';
    expect(outcome.warnings.join()).toContain(permissions);
    return 'not refused, and warns';
  },
  async 'a resume'({run, model}) {
    const {sessionId} = await run('SAY The first answer.');
    expect(await run('SAY The second.', {resume: sessionId})).toMatchObject({ok: true, text: 'The second.'});
    const bodies = model.requests.map(({body}) => JSON.stringify(body));
    expect(bodies.some(body => body.includes('The first answer.') && body.includes('SAY The second.'))).toBe(true);
    return 'yes';
  },
  async 'a cancel'({run, model}) {
    const stop = new AbortController();
    const holds = ({userMessages, tools}) => tools.length > 0 && userMessages.join().includes('HOLD Half');
    model.waitForRequest(holds).then(
      () => stop.abort(),
      () => {},
    );
    expect(await run('HOLD Half', {signal: stop.signal})).toMatchObject({turn: 'cancelled', process: {range: 'empty'}});
    return 'yes';
  },
};

class TooOld extends Error {}

/** "yes", or what happens at which levels. */
function cellOf(results: string[]) {
  const levelsWith = result => LEVELS.filter((_, index) => results[index] === result).map(level => `\`${level}\``);
  const others = [...new Set(results)].filter(result => result !== 'yes');
  return others.map(result => `${result}: ${levelsWith(result).join(', ')}`).join('; ') || 'yes';
}

const rows = [];

test.each(AGENTS)('$name $version works, or says that it is too old', async agent => {
  const {model} = await setUpModel();
  const provider = agent.provider(model);
  const bridge = createBridge({providers: [provider], stateDir: false});
  onTestFinished(() => bridge.close());
  const cells = [];
  for (const step of Object.values(STEPS)) {
    const results = [];
    for (const permissions of LEVELS) {
      const cwd = mkdtempSync(join(model.home, 'project-'));
      async function run(prompt: string, more = {}) {
        const request = {provider: provider.name, prompt, cwd, permissions, timeoutMs: 120_000, ...more};
        const outcome = await bridge.run(request);
        if (outcome.error?.code === 'UNSUPPORTED' && outcome.error.reason === 'version') throw new TooOld();
        return outcome;
      }
      const tooOld = error => (error instanceof TooOld ? 'too old' : Promise.reject(error));
      results.push(await step({run, cwd, permissions, model}).catch(tooOld));
    }
    cells.push(cellOf(results));
  }
  expect(processesIn(model.home)).toEqual([]);
  if (agent.isSupported) expect(cells).toEqual(cells.map(() => 'yes'));
  if (agent.isSupported !== undefined) {
    expect(cells.join()).not.toContain('not refused');
    expect(await checkAgent(provider)).toMatchObject({version: agent.version, isSupported: agent.isSupported});
  }
  rows.push([agent.name, agent.version, ...cells]);
});

test('table.md has that table', async () => {
  expect(rows).toHaveLength(AGENTS.length);
  const heading = ['agent', 'version', ...Object.keys(STEPS)];
  const widths = heading.map((_, column) => Math.max(...[heading, ...rows].map(row => row[column].length)));
  const lineOf = row => `| ${row.map((cell, column) => cell.padEnd(widths[column])).join(' | ')} |\n`;
  const table = [heading, widths.map(width => '-'.repeat(width)), ...rows].map(lineOf).join('');
  const page = readFileSync(PAGE, 'utf8').replace(/^\| agent +\| version +\|.*\n(?:\|.*\n)+/m, table);
  expect(page).toContain(table);
  await expect(page).toMatchFileSnapshot(join('../..', PAGE));
});
