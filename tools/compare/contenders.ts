import {join} from 'node:path';
import {acpx as acpxProgram, node22} from '../other-versions.js';
import {claudeBin, codexAcp, codexBin} from '../programs.js';
import type {AgentName, Job, News} from './job.js';

export type Ending = {ok: boolean; message?: string};

export type Contender = {
  program: string;
  hasSandbox: boolean;
  env(sandboxed?: boolean): Record<string, string>;
  command(job: Job): [string, ...string[]];
  /** What one line of its output says. */
  read(line: string): News & {ending?: Ending; complaint?: string};
};

const programs = {codex: codexBin, claude: claudeBin, 'codex-acp': codexAcp};

const agentFor = (agent: AgentName): Pick<Contender, 'program' | 'hasSandbox' | 'env'> => ({
  program: programs[agent],
  hasSandbox: agent !== 'claude',
  env: (sandboxed): Record<string, string> =>
    agent === 'codex-acp'
      ? {CODEX_PATH: codexBin, INITIAL_AGENT_MODE: sandboxed ? 'workspace-write' : 'agent-full-access'}
      : {},
});

const library = (client: string, agent: AgentName): Contender => ({
  ...agentFor(agent),
  command: job => [process.execPath, join(import.meta.dirname, 'host.js'), JSON.stringify({...job, client, agent})],
  read: line => JSON.parse(line),
});

const acpx: Contender = {
  ...agentFor('codex-acp'),
  command({bin, cwd, prompt, timeoutMs}) {
    const flags = ['--agent', JSON.stringify(bin), '--cwd', cwd, '--timeout', String(timeoutMs / 1000)];
    return [node22(), acpxProgram(), ...flags, '--approve-all', '--format', 'json', '--json-strict', 'exec', prompt];
  },
  read(line) {
    const {params, error} = JSON.parse(line);
    const isText = params?.update?.sessionUpdate === 'agent_message_chunk';
    const files =
      params?.update?.kind === 'edit' ? params.update.locations?.map(({path}: {path: string}) => path) : undefined;
    return {text: isText ? params.update.content.text : undefined, files, complaint: error?.message};
  },
};

/** Each peer follows the bridge on the same agent. */
export const contenders: Record<string, Contender> = {
  'bridge-codex': library('bridge', 'codex'),
  'codex-sdk': library('codex-sdk', 'codex'),
  'bridge-claude': library('bridge', 'claude'),
  'claude-sdk': library('claude-sdk', 'claude'),
  'bridge-acp': library('bridge', 'codex-acp'),
  acpx,
};
