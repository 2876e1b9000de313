// One machine of the fleet. Its agents, its state directory and its clone are all in its own home.
import {homedir} from 'node:os';
import {join} from 'node:path';
import {fileURLToPath} from 'node:url';
import {NativeConnection, Worker} from '@temporalio/worker';
import {createBridge} from 'subagent-bridge';
import {claudeCode} from 'subagent-bridge/claude-code';
import {codex} from 'subagent-bridge/codex';
import {agentPlugin, folderStore} from 'subagent-bridge/temporal';

const [address, shared] = process.argv.slice(2);
const pathOf = name => fileURLToPath(import.meta.resolve(name));
const bridge = createBridge({
  providers: [
    codex({bin: pathOf('@openai/codex/bin/codex.js')}),
    claudeCode({bin: pathOf('@anthropic-ai/claude-code/bin/claude.exe')}),
  ],
});
const worker = await Worker.create({
  connection: await NativeConnection.connect({address}),
  taskQueue: 'agents',
  workflowsPath: pathOf('./workflows.mjs'),
  // How many agents this machine runs at once.
  maxConcurrentActivityTaskExecutions: 2,
  // A lost worker's workflows otherwise wait ten seconds for it.
  stickyQueueScheduleToStartTimeout: '1s',
  plugins: [
    agentPlugin({
      bridge,
      store: folderStore(shared),
      folders: [join(homedir(), 'clone')],
      permissions: 'full',
      commands: ['git diff --check'],
    }),
  ],
});
console.log('ready');
await worker.run();
await bridge.close();
