// Calls to the real Codex and Claude Code. The model is scripted and on loopback, so no account is needed.
import {fileURLToPath} from 'node:url';
import {createBridge} from 'subagent-bridge';
import {claudeCode} from 'subagent-bridge/claude-code';
import {codex} from 'subagent-bridge/codex';
import {startScriptedModel} from 'subagent-bridge/testing';

const startStray = `node -e "child_process.spawn('node', ['-e', 'setTimeout(Date, 60000)'], {detached: true, stdio: 'ignore'}).unref()"`;

const scenes = [
  {title: 'Codex answers', provider: 'codex', prompt: 'SAY The tests pass.'},
  {title: 'Claude Code answers', provider: 'claude-code', prompt: 'SAY The change looks right.'},
  {
    title: "Codex's model stalls in mid-sentence; the deadline is 3 s",
    provider: 'codex',
    prompt: 'HOLD The cause of the bug is',
    timeoutMs: 3000,
    ends: 'timed-out',
  },
  {
    title: 'A command of Claude Code leaves a process behind',
    provider: 'claude-code',
    prompt: 'Start the server.',
    permissions: 'full',
  },
];

// A prompt that starts with a verb such as SAY is its own script. The last scene is scripted in code.
const model = await startScriptedModel({
  respond({userMessages, toolOutputs}) {
    if (!userMessages.some(message => message.includes('Start the server.'))) return undefined;
    return toolOutputs.length === 0 ? {run: startStray} : {say: 'The server is running.'};
  },
});
const pinned = path => ({bin: fileURLToPath(import.meta.resolve(path)), env: model.env, inheritEnv: false});
const bridge = createBridge({
  providers: [
    codex(pinned('@openai/codex/bin/codex.js')),
    claudeCode(pinned('@anthropic-ai/claude-code/bin/claude.exe')),
  ],
  stateDir: false,
});

try {
  for (const [index, {title, ends = 'completed', ...request}] of scenes.entries()) {
    console.log(`\n${index + 1}. ${title}`);
    const outcome = await bridge.run({cwd: model.home, ...request});
    print(outcome);
    if (outcome.turn !== ends || outcome.process.range !== 'empty') process.exitCode = 1;
  }
} finally {
  await bridge.close();
  await model.close();
}

function print({kind, turn, text, error, process: {range, reaped}, timings}) {
  const row = (label, value) => console.log(`   ${label.padEnd(8)}${value}`);
  row('ending', `${kind} (${turn}) after ${Math.round(timings.totalMs)} ms`);
  row('text', JSON.stringify(text));
  if (error) row('error', `${error.code}: ${error.message}`);
  for (const {pid, command} of reaped.filter(({own}) => !own)) row('reaped', `${command} (pid ${pid})`);
  row('alive', range === 'empty' ? 'nothing' : range);
}
