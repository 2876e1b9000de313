import {fileURLToPath} from 'node:url';
import {nativeCodex} from '../dist/providers/codex/native.js';
import {installAcpx} from './install-acpx.mjs';

const pathOf = relative => fileURLToPath(new URL(relative, import.meta.url));

const codex = nativeCodex(pathOf('../node_modules/.bin/codex'));
const programs = {
  codex,
  claude: pathOf('../node_modules/@anthropic-ai/claude-code/bin/claude.exe'),
  'codex-acp': pathOf('../node_modules/.bin/codex-acp'),
};

const agentFor = agent => ({
  program: programs[agent],
  hasSandbox: agent !== 'claude',
  env: sandboxed =>
    agent === 'codex-acp'
      ? {CODEX_PATH: codex, INITIAL_AGENT_MODE: sandboxed ? 'workspace-write' : 'agent-full-access'}
      : {},
});

const library = (client, agent) => ({
  ...agentFor(agent),
  command: job => [process.execPath, pathOf('host.mjs'), JSON.stringify({...job, client, agent})],
  read: line => line,
});

const acpx = {
  ...agentFor('codex-acp'),
  command({bin, cwd, prompt, timeoutMs}) {
    const {node, cli} = installAcpx();
    const flags = ['--agent', JSON.stringify(bin), '--cwd', cwd, '--timeout', String(timeoutMs / 1000)];
    return [node, cli, ...flags, '--approve-all', '--format', 'json', '--json-strict', 'exec', prompt];
  },
  read({params, error}) {
    const isText = params?.update?.sessionUpdate === 'agent_message_chunk';
    return {text: isText ? params.update.content.text : undefined, complaint: error?.message};
  },
};

/** Each peer follows the bridge on the same agent. */
export const contenders = {
  'bridge-codex': library('bridge', 'codex'),
  'codex-sdk': library('codex-sdk', 'codex'),
  'bridge-claude': library('bridge', 'claude'),
  'claude-sdk': library('claude-sdk', 'claude'),
  'bridge-acp': library('bridge', 'codex-acp'),
  acpx,
};
