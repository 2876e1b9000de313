// Fills a scripted model's home as people fill theirs: an MCP server, a rules file and hooks, for both agents.

import {spawn} from 'node:child_process';
import {once} from 'node:events';
import {appendFileSync, mkdirSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {createInterface} from 'node:readline';
import {codexBin, ROOT} from './programs.js';

type Model = {home: string; env: Record<string, string>};
type Hook = {key: string; currentHash: string};

/** Each hook waits for `hookSeconds`, and then adds its event to the file that this gives. */
export async function liveIn({home, env}: Model, events: string[], hookSeconds = 0): Promise<string> {
  const log = join(home, 'hooks.log');
  writeFileSync(log, '');
  const server = {command: process.execPath, args: [join(ROOT, 'fixtures/mcp/docs-server.mjs')]};
  const commandOf = (event: string): string => `sleep ${hookSeconds}; echo ${event} >> '${log}'`;
  const hooks = Object.fromEntries(
    events.map(event => [event, [{hooks: [{type: 'command', command: commandOf(event)}]}]]),
  );

  const claude = join(home, '.claude');
  writeFileSync(join(claude, '.claude.json'), JSON.stringify({mcpServers: {docs: server}}));
  writeFileSync(join(claude, 'settings.json'), JSON.stringify({hooks, permissions: {allow: ['Bash(npm test:*)']}}));

  const codex = join(home, '.codex');
  const config = join(codex, 'config.toml');
  mkdirSync(join(codex, 'rules'));
  writeFileSync(join(codex, 'rules/default.rules'), 'prefix_rule(pattern=["npm", "test"], decision="allow")\n');
  writeFileSync(join(codex, 'hooks.json'), JSON.stringify({hooks}));
  for (const {key, currentHash} of await hooksOfCodex({home, env}))
    appendFileSync(config, `\n[hooks.state.${JSON.stringify(key)}]\ntrusted_hash = "${currentHash}"\n`);
  appendFileSync(
    config,
    `\n[mcp_servers.docs]\ncommand = ${JSON.stringify(server.command)}\nargs = ${JSON.stringify(server.args)}\n`,
  );
  return log;
}

/** Codex runs a hook only once the user has trusted its hash. */
async function hooksOfCodex({home, env}: Model): Promise<Hook[]> {
  const child = spawn(codexBin, ['app-server'], {cwd: home, env, stdio: ['pipe', 'pipe', 'ignore']});
  const requests = [
    {id: 1, method: 'initialize', params: {clientInfo: {name: 'set-up', version: '1'}}},
    {id: 2, method: 'hooks/list', params: {cwds: [home]}},
  ];
  for (const request of requests) child.stdin.write(`${JSON.stringify(request)}\n`);
  for await (const line of createInterface(child.stdout)) {
    const {id, result} = JSON.parse(line);
    if (id !== 2) continue;
    child.stdin.end();
    await once(child, 'exit');
    return result.data[0].hooks;
  }
  throw new Error('Codex did not list its hooks.');
}
