import {KNOWN_NAMES} from '../config/by-name.js';
import {agentsOf, type Config, configPath, providerOf, readConfig} from '../config/config.js';
import {type AgentCheck, checkAgent} from '../diagnose/doctor/agent.js';
import {checkRanges} from '../diagnose/doctor/range.js';
import {checkSandbox, levelsUnder} from '../diagnose/doctor/sandbox.js';
import {findProgram} from '../process/program.js';
import {AGENT_FLAGS, chooseAgent} from './agent-flags.js';
import {type CliCommand, JSON_FLAG} from './arguments.js';
import {EXIT} from './exit-codes.js';

export const command: CliCommand = {
  usage: 'doctor [provider] [options]',
  about: `Checks each agent, its version and its sandbox, and whether this machine's processes can be observed.
It spends no tokens. It exits 0 if an agent is ready, no installed one is broken, and processes can be observed.`,
  words: [0, 1],
  flags: [...AGENT_FLAGS, JSON_FLAG],

  async run({words: [name], flags}, out) {
    const config = await readConfig(out.warning);
    const chosen = name === undefined ? [...agentsOf(config)] : [chooseAgent(name, config, flags)];
    const checks = chosen.map(([each, agent]) => checkAgent(providerOf(each, agent)));
    const [ranges, sandbox, ...agents] = await Promise.all([checkRanges(), checkSandbox(), ...checks]);
    const ok = ranges.ok && agents.some(agent => agent.ok) && agents.every(agent => agent.ok || !agent.path);
    const installed = name === undefined ? installedBesides(config) : [];
    if (flags.json) {
      out.json({ok, config: configPath(), agents, installed, ranges, sandbox});
    } else {
      for (const agent of agents) out.text(lineOf(agent, agent.name, factsOf(agent)));
      for (const each of installed)
        out.text(`· ${each.name}: installed; "doctor ${each.name}" checks it\n    ${each.path}\n`);
      const warned = (ranges.warnings ?? []).map(each => `\n    warning: ${each}`).join('');
      out.text(
        lineOf(
          ranges,
          'processes',
          `found by ${ranges.evidence.join(', ') || 'nothing'}${ranges.ok ? `\n    ${ranges.proves}` : ''}${warned}`,
        ),
      );
      const holds = sandbox.ok ? `${sandbox.program} holds checks and ACP agents` : "the bridge's own does not start";
      out.text(lineOf(sandbox, 'sandbox', [holds, ...levelsUnder(sandbox)].join('\n    ')));
      out.text(`  config file: ${configPath()}\n`);
    }
    return ok ? EXIT.ok : EXIT.failed;
  },
};

/** They are not started: a program called goose or kilo may well be no agent. */
function installedBesides({agents}: Config): {name: string; path: string}[] {
  return KNOWN_NAMES.filter(name => !agents.has(name)).flatMap(name => {
    const {path} = findProgram(name, process.env.PATH);
    return path === undefined ? [] : {name, path};
  });
}

function factsOf(check: AgentCheck): string {
  const {path, version, isSupported, answers, loggedIn, paidBy, sandbox, leftOut = [], warnings = []} = check;
  if (!path) return 'not found';
  const support = isSupported === undefined ? '' : isSupported ? ' (supported)' : ' (older than supported)';
  const facts = [
    `version ${version ?? 'unknown'}${support}`,
    'answers',
    loggedIn === undefined ? 'login unknown' : loggedIn ? 'logged in' : 'not logged in',
    ...(paidBy ? [`paid by ${paidBy}`] : []),
    ...(sandbox ? [sandbox.works ? 'its sandbox runs commands' : 'its sandbox runs no command'] : []),
  ];
  const lines = [
    answers ? facts.join(', ') : 'does not answer',
    path,
    ...leftOut.map(({what, levels}) => `left out under ${levels.join(', ')}: ${what}`),
    ...warnings.map(each => `warning: ${each}`),
  ];
  return lines.join('\n    ');
}

function lineOf({ok, fix}: {ok: boolean; fix?: string}, name: string, facts: string): string {
  return `${ok ? '✓' : '✗'} ${name}: ${facts}\n${fix ? `    ${fix}\n` : ''}`;
}
