// Stores what a release writes as fixtures/releases/<name>: a journal, recordings, a config file, and calls' files.
// Usage: node dist/tools/record/release.js <built checkout of that release> <name>
// It needs root on Linux, for namespaces in which the stored paths and the host's name are not this machine's.

import {type ChildProcessByStdio, execFileSync, spawn} from 'node:child_process';
import {once} from 'node:events';
import {copyFileSync, existsSync, mkdirSync, readdirSync, writeFileSync} from 'node:fs';
import {dirname, join, resolve} from 'node:path';
import type {Readable} from 'node:stream';
import {text} from 'node:stream/consumers';
import {fileURLToPath} from 'node:url';
import {ROOT} from '../programs.js';
import {recordFiles} from './release-files.js';

type Command = ChildProcessByStdio<null, Readable, null>;

const [checkout = '', name = '', isInside] = process.argv.slice(2);
const script = fileURLToPath(import.meta.url);
const out = join(ROOT, 'fixtures', 'releases', name);
const RELEASE = '/opt/subagent-bridge';

if (isInside) {
  await record();
  if (existsSync(`${RELEASE}/fixtures/changes`)) await recordFiles(RELEASE, out);
} else {
  const mounts = `hostname host && mount -t tmpfs none /home && mount -t tmpfs none /opt && mkdir ${RELEASE} &&
    mount --bind "$1" ${RELEASE} && cp "$2" /opt/node && shift 2 && exec /opt/node "$@"`;
  const args = ['sh', '-c', mounts, 'sh', resolve(checkout), process.execPath, script, checkout, name, 'inside'];
  execFileSync('unshare', ['--mount', '--uts', ...args], {
    stdio: 'inherit',
    env: {PATH: '/opt:/usr/bin:/bin', TMPDIR: '/home'},
  });
}

async function record(): Promise<void> {
  const {startScriptedModel}: typeof import('../../src/testing/index.js') = await import(
    `${RELEASE}/dist/src/testing/index.js`
  );
  let refusals = 0;
  const model = await startScriptedModel({
    respond: ({userMessages}) =>
      userMessages.at(-1)?.includes('second try') && !refusals++ ? {status: 429} : undefined,
  });
  const cwd = join(model.home, 'project');
  const put = (path: string, content: string): string => {
    mkdirSync(dirname(join(model.home, path)), {recursive: true});
    writeFileSync(join(model.home, path), content);
    return join(model.home, path);
  };
  const vendor = `${RELEASE}/node_modules/@openai/codex-${process.platform}-${process.arch}/vendor`;
  const codex = join(vendor, readdirSync(vendor)[0] ?? '', 'bin', 'codex');
  const config = put(
    '.config/subagent-bridge/config.json',
    `{
  // Every key that this release reads.
  "defaults": {
    "permissions": "read-only", "retries": 0, "timeout": "2m", "startup-timeout": "45s", "teardown": "4s",
    "stall-after": "5m", "stall-grace": "5m", "child-notice": "30m", "child-ceiling": "1h",
  },
  "agents": {
    "codex": {"bin": "${codex}"},
    "claude-code": {"bin": "${RELEASE}/node_modules/@anthropic-ai/claude-code/bin/claude.exe"},
    "reviewer": {"type": "codex", "bin": "${codex}", "model": "careful", "env": {"EDITOR": null}},
    "adapter": {
      "bin": "node",
      "args": ["${RELEASE}/node_modules/@agentclientprotocol/codex-acp/dist/index.js"],
      "env": {"CODEX_PATH": "${codex}"},
    },
  },
}
`,
  );
  put('project/README.md', 'A project.\n');
  const schema = put('schema.json', '{"type": "object", "properties": {"count": {"type": "number"}}}');

  const start = (...args: string[]): Command =>
    spawn(process.execPath, [`${RELEASE}/dist/bin/cli.js`, ...args], {
      cwd,
      env: model.env,
      stdio: ['ignore', 'pipe', 'inherit'],
    });
  const cli = (...args: string[]): Promise<string> => text(start(...args).stdout);
  const ids: string[] = [];
  const run = async (id: string, ...args: string[]): Promise<{sessionId: string}> => {
    ids.push(id);
    return JSON.parse(await cli('run', ...args, '--id', id, '--json'));
  };
  async function untilText(id: string, ...args: string[]): Promise<Command> {
    ids.push(id);
    const host = start('run', ...args, '--id', id, '--events');
    let output = '';
    while (!output.includes('"type":"text"')) output += await once(host.stdout, 'data');
    return host;
  }

  // A request's fingerprint holds its folder, so the calls to be repeated work in one that every machine has.
  const anywhere = ['--cwd', '/usr'];
  for (const agent of ['codex', 'claude-code', 'adapter']) {
    await run(`${agent}-answer`, agent, 'SAY The review is done.', ...anywhere, '--label', 'a review');
    const {sessionId} = await run(`${agent}-command`, agent, 'RUN echo forty-two', '--permissions', 'full');
    await run(`${agent}-resumed`, agent, 'SAY Again.', '--resume', sessionId, '--instructions', 'Be brief.');
    await run(`${agent}-write`, agent, `RUN touch ${agent}.txt`, '--permissions', 'workspace-write');
    await run(`${agent}-failed`, agent, 'HTTP 400');
    const json = agent === 'claude-code' ? 'TOOL StructuredOutput {"count":3}' : 'SAY {"count":3}';
    await run(`${agent}-schema`, agent, json, '--schema', schema, ...anywhere);
    const host = await untilText(`${agent}-cancelled`, agent, 'HOLD Half an answer');
    host.kill('SIGINT');
    await once(host, 'exit');
  }
  await run('claude-code-denied', 'claude-code', 'RUN touch made.txt');
  await run('codex-timeout', 'codex', 'HOLD Half an answer', '--timeout', '4s');
  await run('codex-retried', 'codex', 'SAY At the second try.', '--retries', '1');
  await run('codex-prepared', 'reviewer', 'SAY Ready.', '--prepare', 'touch ready', '--name', 'nightly');
  await run('codex-detached', 'codex', 'SAY From a worker.', '--detach');
  await cli('wait', 'codex-detached');
  const lost = await untilText('codex-host-lost', 'codex', 'HOLD Half an answer');
  while (!(await cli('show', 'codex-host-lost')).includes('Half an answer'));
  lost.kill('SIGKILL');
  await cli('wait', 'codex-host-lost');
  put('.codex/rules/default.rules', 'prefix_rule(pattern=["touch"], decision="allow")\n');
  await run('codex-rules', 'codex', 'SAY With a rules file.');
  put('.claude/settings.json', '{"permissions": {"allow": ["Bash(touch:*)"]}}');
  await run('claude-code-allow-list', 'claude-code', 'RUN ls');

  mkdirSync(join(out, 'recordings'), {recursive: true});
  for (const id of ids) await cli('export', id, join(out, 'recordings', `${id}.sqlite`));
  writeFileSync(join(out, 'list.json'), await cli('list', '--json'));
  copyFileSync(config, join(out, 'config.json'));
  const {openDatabase}: typeof import('../../src/store/sqlite.js') = await import(
    `${RELEASE}/dist/src/store/sqlite.js`
  );
  const journal = join(model.home, '.local/state/subagent-bridge/journal.sqlite');
  const database = openDatabase(journal);
  database.exec('PRAGMA wal_checkpoint(TRUNCATE)');
  database.close();
  copyFileSync(journal, join(out, 'journal.sqlite'));
  await model.close();
}
