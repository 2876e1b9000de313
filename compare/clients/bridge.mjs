import {createBridge} from 'subagent-bridge';
import {acp} from 'subagent-bridge/acp';
import {claudeCode} from 'subagent-bridge/claude-code';
import {codex} from 'subagent-bridge/codex';

const providers = {codex, claude: claudeCode, 'codex-acp': acp};

export async function call({agent, bin, cwd, prompt, sandboxed, timeoutMs}, signal, onText) {
  const provider = providers[agent]({bin, env: {...process.env}, inheritEnv: false});
  const bridge = createBridge({providers: [provider]});
  const permissions = sandboxed ? 'workspace-write' : 'full';
  const outcome = await bridge.run({provider: provider.name, prompt, cwd, permissions, timeoutMs, signal});
  onText(outcome.text);
  if (!outcome.ok) throw new Error(`${outcome.error.code}: ${outcome.error.message}`);
}
