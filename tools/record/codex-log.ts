// Records fixtures/logs/logs_2.sqlite: the real Codex, against the scripted model. Run `npm run build` first.

import {type ChildProcess, spawn} from 'node:child_process';
import {once} from 'node:events';
import {mkdirSync, readFileSync, rmSync} from 'node:fs';
import {hostname} from 'node:os';
import {dirname, join} from 'node:path';
import {createInterface} from 'node:readline';
import {setTimeout as sleep} from 'node:timers/promises';
import {openDatabase} from '../../src/store/sqlite.js';
import {startScriptedModel} from '../../src/testing/index.js';
import {codexBin, ROOT} from '../programs.js';

const target = join(ROOT, 'fixtures/logs/logs_2.sqlite');

/** One process for each client. A HOLD turn never ends. */
const CLIENTS = {
  completes: ['SAY first answer', 'RUN echo second answer'],
  fails: ['HTTP 400'],
  hangs: ['HOLD half an answer'],
};

type Message = {id?: number; method?: string; result: {thread: {id: string}}; error?: {message: string}};

const model = await startScriptedModel();
const log = join(model.home, '.codex', 'logs_2.sqlite');
const children: ChildProcess[] = [];
try {
  for (const [name, prompts] of Object.entries(CLIENTS)) await converse(name, prompts);
  await flushed();
  copyWithoutThisMachine();
  console.log(`Wrote ${target}`);
} finally {
  for (const child of children) child.kill('SIGKILL');
  await model.close();
}

async function converse(name: string, prompts: string[]): Promise<void> {
  const child = spawn(codexBin, ['app-server'], {cwd: model.home, env: model.env, stdio: ['pipe', 'pipe', 'ignore']});
  children.push(child);
  await once(child, 'spawn');
  const lines = createInterface({input: child.stdout})[Symbol.asyncIterator]();
  const send = (frame: object): boolean => child.stdin.write(`${JSON.stringify(frame)}\n`);
  const until = async (matches: (frame: Message) => boolean): Promise<Message> => {
    for (let line = await lines.next(); !line.done; line = await lines.next()) {
      const frame = JSON.parse(line.value);
      if (matches(frame)) return frame;
    }
    throw new Error(`Codex exited early for the client "${name}".`);
  };
  let lastId = 0;
  const request = async (method: string, params: object): Promise<Message['result']> => {
    send({id: ++lastId, method, params});
    const {result, error} = await until(frame => frame.id === lastId && !frame.method);
    if (error) throw new Error(`${method} failed: ${error.message}`);
    return result;
  };
  await request('initialize', {clientInfo: {name, version: '1.0.0'}});
  send({method: 'initialized'});
  const {thread} = await request('thread/start', {approvalPolicy: 'never', sandbox: 'danger-full-access'});
  for (const text of prompts) {
    await request('turn/start', {threadId: thread.id, input: [{type: 'text', text}]});
    await until(({method}) => method === (text.startsWith('HOLD') ? 'item/agentMessage/delta' : 'turn/completed'));
  }
}

/** Codex writes its rows in batches, some seconds late. */
async function flushed(): Promise<void> {
  const turns = Object.values(CLIENTS).flat().length;
  const database = openDatabase(log, {readOnly: true, timeout: 5000});
  const count = database.prepare(
    'SELECT count(*) AS rows FROM logs WHERE process_uuid LIKE ? AND feedback_log_body LIKE ?',
  );
  const isComplete = () =>
    count.get('%', '%app-server event: turn/completed%').rows === turns - 1 &&
    count.get(`pid:${children.at(-1)?.pid}:%`, '%app-server event: item/agentMessage/delta%').rows > 0;
  for (let waited = 0; !isComplete(); waited++) {
    if (waited === 240) throw new Error('Codex did not write the expected rows within a minute.');
    await sleep(250);
  }
  database.close();
}

function copyWithoutThisMachine(): void {
  const standIns = [
    [model.home, '/home/user'],
    [dirname(codexBin), '/opt/codex/bin'],
    [join(codexBin, '../../../..'), '/opt/codex'],
    [model.env.PATH ?? '', '/usr/bin:/bin'],
    [ROOT, '/project'],
    [hostname(), 'host'],
  ];
  mkdirSync(dirname(target), {recursive: true});
  rmSync(target, {force: true});
  const source = openDatabase(log, {readOnly: true, timeout: 5000});
  source.prepare('VACUUM INTO ?').run(target);
  source.close();
  const copy = openDatabase(target);
  const replace = copy.prepare('UPDATE logs SET feedback_log_body = replace(feedback_log_body, ?, ?)');
  for (const [real, standIn] of standIns) replace.run(real, standIn);
  // Rows from Codex's dependencies name source files on the machine that built it.
  copy.exec("UPDATE logs SET file = NULL WHERE file LIKE '/%'");
  // The old text stays in free pages until a vacuum.
  copy.exec('VACUUM');
  copy.close();
  if (readFileSync(target).includes(model.home)) throw new Error(`${target} still names ${model.home}.`);
}
