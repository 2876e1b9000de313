import {type AcpOptions, acp} from '../../../providers/acp/index.js';
import {claudeCode} from '../../../providers/claude-code/index.js';
import {codex} from '../../../providers/codex/index.js';
import {createBridge} from '../../../src/index.js';
import type {Client} from '../job.js';

const providers = {
  codex,
  claude: claudeCode,
  'codex-acp': (options: AcpOptions) => acp({...options, name: 'codex-acp'}),
};

export const call: Client = async ({agent, bin, cwd, prompt, sandboxed, timeoutMs}, signal, tell) => {
  const provider = providers[agent]({bin, env: {...process.env}, inheritEnv: false});
  const bridge = createBridge({providers: [provider]});
  const permissions = sandboxed ? 'workspace-write' : 'full';
  const outcome = await bridge.run({provider: provider.name, prompt, cwd, permissions, timeoutMs, signal});
  await bridge.close();
  tell({answer: outcome.text, files: outcome.changedFiles});
  if (!outcome.ok) throw new Error(`${outcome.error.code}: ${outcome.error.message}`);
};
