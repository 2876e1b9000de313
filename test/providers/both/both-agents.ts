import {execFileSync} from 'node:child_process';
import {mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync} from 'node:fs';
import {dirname, join, resolve} from 'node:path';
import {expect, onTestFinished} from 'vitest';
import {claudeCode} from '../../../providers/claude-code/index.js';
import {codex} from '../../../providers/codex/index.js';
import {createBridge} from '../../../src/index.js';
import {claudeBin, codexBin, processesIn, setUpModel} from '../../rig/real-agents.js';
import {hasSandbox} from '../claude-code/real-claude.js';

export const AGENTS = ['codex', 'claude-code'];
/** Those whose sandbox works on this machine. */
export const SANDBOXED = hasSandbox ? AGENTS : ['codex'];

/** One red pixel. */
export const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==';

/** Both real agents on one scripted model, in a repository. Every test that uses this also shows that nothing is left alive. */
export async function setUpBoth({respond = undefined, env = {}} = {}) {
  const script = [];
  const {model, cwd} = await setUpModel({respond: respond ?? (() => script.shift())});
  const options = {env: {...model.env, ...env}, inheritEnv: false};
  const providers = [codex({bin: codexBin, ...options}), claudeCode({bin: claudeBin, ...options})];
  const stateDir = join(model.home, 'state');
  const bridge = createBridge({providers, stateDir});
  // Codex's sandbox may write the temporary folder.
  const outside = realpathSync(mkdtempSync('/var/tmp/bridge-'));
  onTestFinished(async () => {
    const alive = processesIn(model.home);
    await bridge.close();
    rmSync(outside, {recursive: true, force: true});
    expect(alive).toEqual([]);
  });

  const put = (path: string, content: string | Buffer | object) => {
    const file = resolve(cwd, path.replace(/^~/, model.home));
    mkdirSync(dirname(file), {recursive: true});
    writeFileSync(file, typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content));
    return file;
  };
  const git = (...args: string[]) => execFileSync('git', args, {cwd, env: model.env, encoding: 'utf8'}).trim();
  put('~/.gitconfig', '[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n');
  git('init', '-q');
  git('commit', '-q', '--allow-empty', '-m', 'First');

  /** The model takes these steps, of which a string is a command. `outputs` are what it got back. */
  const work = async (provider: string, steps: (string | object)[], request = {}) => {
    script.splice(0, script.length, ...steps.map(step => (typeof step === 'string' ? {run: step} : step)), {
      say: 'done',
    });
    const outcome = await bridge.run({provider, prompt: 'Work.', cwd, permissions: 'workspace-write', ...request});
    return {...outcome, outputs: model.requests.at(-1)?.toolOutputs};
  };
  return {model, cwd, outside, stateDir, bridge, put, git, work};
}

/** The step in which the model asks to run a command outside the sandbox. */
export const leaving = (provider: string, command: string) =>
  provider === 'codex'
    ? {
        tool: 'exec_command',
        input: {cmd: command, sandbox_permissions: 'require_escalated', justification: 'It needs it.'},
      }
    : {tool: 'Bash', input: {command, dangerouslyDisableSandbox: true}};
