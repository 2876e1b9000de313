// A Temporal server, and workers that stand for machines: each is a process with a home, a state directory and a clone.
import {type ChildProcess, execFileSync, spawn} from 'node:child_process';
import {randomUUID} from 'node:crypto';
import {once} from 'node:events';
import {cpSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import type {Client, WorkflowHandle} from '@temporalio/client';
import {TestWorkflowEnvironment} from '@temporalio/testing';
import {bundleWorkflowCode, DefaultLogger, Runtime} from '@temporalio/worker';
import type {AgentRequest, RunAgentOptions, runAgent} from '../src/integrations/temporal/workflow.js';
import {fromCondaForge} from './other-versions.js';
import {claudeBin, codexBin, ROOT} from './programs.js';

export const temporalFolder = (): string => join(fromCondaForge('temporalio-cli'), 'bin');

export type Server = {
  client: Client;
  address: string;
  codePath: string;
  restart(): Promise<void>;
  stop(): Promise<void>;
};
export type Machine = {home: string; worker: ChildProcess; exit: Promise<unknown>};

export async function startServer(): Promise<Server> {
  const logger = new DefaultLogger('ERROR');
  Runtime.install({logger});
  const folder = mkdtempSync(join(tmpdir(), 'bridge-temporal-'));
  const executable = {type: 'existing-path', path: join(temporalFolder(), 'temporal')} as const;
  const start = (port?: number): Promise<TestWorkflowEnvironment> =>
    TestWorkflowEnvironment.createLocal({
      server: {
        ip: '127.0.0.1',
        port,
        executable,
        dbFilename: join(folder, 'db'),
        log: {format: 'pretty', level: 'never'},
      },
    });
  const codePath = join(folder, 'workflows.js');
  writeFileSync(
    codePath,
    (await bundleWorkflowCode({workflowsPath: join(ROOT, 'fixtures/temporal/workflows.mjs'), logger})).code,
  );
  let running = await start();
  return {
    get client() {
      return running.client;
    },
    address: running.address,
    codePath,
    async restart() {
      await running.teardown();
      running = await start(Number(running.address.split(':')[1]));
    },
    stop: () => running.teardown().then(() => rmSync(folder, {recursive: true})),
  };
}

/** One task queue. With `model`, the agents are the real ones, each in a copy of that model's home. */
export class Fleet {
  readonly folder = realpathSync(mkdtempSync(join(tmpdir(), 'bridge-fleet-')));
  readonly store = join(this.folder, 'store');
  readonly taskQueue = randomUUID();
  readonly machines: Machine[] = [];
  readonly #server: Server;
  readonly #model: {home: string; env: Record<string, string>} | undefined;

  constructor(server: Server, model?: {home: string; env: Record<string, string>}) {
    this.#server = server;
    this.#model = model;
    mkdirSync(join(this.folder, 'origin'));
    writeFileSync(join(this.folder, 'origin/README'), 'Read me\n');
    for (const args of [
      ['init', '-q'],
      ['add', '.'],
      ['commit', '-qm', 'First'],
    ])
      this.git(join(this.folder, 'origin'), ...args);
  }

  git(cwd: string, ...args: string[]): string {
    const env = {PATH: process.env.PATH, HOME: this.folder};
    return execFileSync('git', ['-c', 'user.name=Test', '-c', 'user.email=', ...args], {cwd, env, encoding: 'utf8'});
  }

  /** Starts a worker on a new machine, or again on the machine with this home. */
  async add(slots = 4, home = this.#newHome()): Promise<Machine> {
    const {address, codePath} = this.#server;
    const standIn = {bin: process.execPath, args: [join(ROOT, 'fixtures/temporal/agent.mjs')]};
    const agents = {codex: this.#model ? {bin: codexBin} : standIn, claude: {bin: claudeBin}};
    const settings = JSON.stringify({address, codePath, taskQueue: this.taskQueue, store: this.store, agents, slots});
    const temporary = this.#model?.env.TMPDIR && {TMPDIR: join(home, '.tmp')};
    const homes = {HOME: home, CODEX_HOME: join(home, '.codex'), CLAUDE_CONFIG_DIR: join(home, '.claude')};
    const env = {PATH: process.env.PATH, ...this.#model?.env, ...homes, ...temporary, FLEET: this.taskQueue};
    const args = [join(ROOT, 'fixtures/temporal/worker.mjs'), settings];
    const worker = spawn(process.execPath, args, {cwd: home, env, stdio: ['ignore', 'pipe', 'inherit']});
    const machine = {home, worker, exit: once(worker, 'exit')};
    this.machines.push(machine);
    await Promise.race([once(worker.stdout, 'data'), machine.exit]);
    return machine;
  }

  start(request: AgentRequest, options: RunAgentOptions = {}): Promise<WorkflowHandle<typeof runAgent>> {
    const {taskQueue} = this;
    // A workflow task that a killed worker held is given to another after this long.
    const settings = {taskQueue, workflowId: randomUUID(), workflowTaskTimeout: 4000};
    return this.#server.client.workflow.start<typeof runAgent>('runAgent', {...settings, args: [request, options]});
  }

  async stop(): Promise<void> {
    for (const {worker} of this.machines) worker.kill('SIGKILL');
    await Promise.all(this.machines.map(({exit}) => exit));
  }

  #newHome(): string {
    const home = mkdtempSync(join(this.folder, 'machine-'));
    if (this.#model) cpSync(this.#model.home, home, {recursive: true});
    this.git(this.folder, 'clone', '-q', 'origin', join(home, 'clone'));
    return home;
  }
}
