// Three calls to the real Codex. The model is scripted and on loopback, so no account is needed.
import {fileURLToPath} from 'node:url';
import {createBridge} from 'subagent-bridge';
import {codex} from 'subagent-bridge/codex';
import {startScriptedModel} from 'subagent-bridge/testing';

const startStray = `node -e "child_process.spawn('sleep', ['60'], {detached: true, stdio: 'ignore'}).unref()"`;

const scenes = [
  {title: 'Codex answers', prompt: 'SAY The tests pass.'},
  {
    title: 'The model stalls in mid-sentence; the deadline is 3 s',
    prompt: 'HOLD The cause of the bug is',
    timeoutMs: 3000,
  },
  {title: 'A command leaves a process behind', prompt: 'Start the server.', permissions: 'full'},
];

// A prompt that starts with a verb such as SAY is its own script. The last scene is scripted in code.
const model = await startScriptedModel({
  respond({userMessages, toolOutputs}) {
    if (!userMessages.includes('Start the server.')) return undefined;
    return toolOutputs.length === 0 ? {run: startStray} : {say: 'The server is running.'};
  },
});
const bin = fileURLToPath(import.meta.resolve('@openai/codex/bin/codex.js'));
const bridge = createBridge({providers: [codex({bin, env: model.env, inheritEnv: false})]});

try {
  for (const [index, {title, ...request}] of scenes.entries()) {
    console.log(`\n${index + 1}. ${title}`);
    print(await bridge.run({provider: 'codex', cwd: model.home, ...request}));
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
  for (const {pid, command} of reaped) row('reaped', `${command} (pid ${pid})`);
  row('alive', range === 'empty' ? 'nothing' : range);
}
