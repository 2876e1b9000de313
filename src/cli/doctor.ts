import {type AgentCheck, checkAgent, checkRanges} from '../bridge/checkup.js';
import {agentsOf, configPath, loadConfig, providerOf} from '../bridge/config.js';
import {AGENT_FLAGS, chooseAgent} from './agent-flags.js';
import {type CliCommand, JSON_FLAG} from './arguments.js';
import {EXIT} from './exit-codes.js';
import {printJson, printText, printWarning} from './output.js';

export const command: CliCommand = {
  usage: 'doctor [provider] [options]',
  about: `Checks each agent, its version and its sandbox, and whether this machine's processes can be observed.
It spends no tokens. It exits 0 if an agent is ready, no installed one is broken, and processes can be observed.`,
  words: [0, 1],
  flags: [...AGENT_FLAGS, JSON_FLAG],

  async run({words: [name], flags}) {
    const config = await loadConfig(printWarning);
    const chosen = name === undefined ? [...agentsOf(config)] : [[name, chooseAgent(name, config, flags)] as const];
    const checks = chosen.map(([each, agent]) => checkAgent(providerOf(each, agent)));
    const [ranges, ...agents] = await Promise.all([checkRanges(), ...checks]);
    const ok = ranges.ok && agents.some(agent => agent.ok) && agents.every(agent => agent.ok || !agent.path);
    if (flags.json) {
      printJson({ok, config: configPath(), agents, ranges});
    } else {
      for (const agent of agents) printCheck(agent, agent.name, factsOf(agent));
      printCheck(ranges, 'processes', `found by ${ranges.evidence.join(', ') || 'nothing'}`);
      printText(`  config file: ${configPath()}\n`);
    }
    return ok ? EXIT.ok : EXIT.failed;
  },
};

function factsOf({path, version, isSupported, answers, loggedIn, sandbox, warnings = []}: AgentCheck): string {
  if (!path) return 'not found';
  const support = isSupported === undefined ? '' : isSupported ? ' (supported)' : ' (older than supported)';
  const facts = [
    `version ${version ?? 'unknown'}${support}`,
    'answers',
    loggedIn === undefined ? 'login unknown' : loggedIn ? 'logged in' : 'not logged in',
    ...(sandbox ? [sandbox.works ? 'its sandbox runs commands' : 'its sandbox runs no command'] : []),
  ];
  const lines = [answers ? facts.join(', ') : 'does not answer', path, ...warnings.map(each => `warning: ${each}`)];
  return lines.join('\n    ');
}

function printCheck({ok, fix}: {ok: boolean; fix?: string}, name: string, facts: string): void {
  printText(`${ok ? '✓' : '✗'} ${name}: ${facts}\n${fix ? `    ${fix}\n` : ''}`);
}
