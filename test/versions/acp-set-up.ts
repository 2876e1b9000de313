import {existsSync, mkdirSync, readFileSync, writeFileSync} from 'node:fs';
import {dirname, join} from 'node:path';
import {expect, onTestFinished} from 'vitest';
import {acp} from '../../providers/acp/index.js';
import {createBridge} from '../../src/index.js';
import {trustForHooks} from '../providers/codex/real-codex.js';
import {processesIn, setUpModel} from '../rig/real-agents.js';
import {ACP_AGENTS} from './acp-agents.js';

const SETTINGS = {
  gemini: '.gemini/settings.json',
  opencode: '.config/opencode/opencode.json',
  qwen: '.qwen/settings.json',
  'claude-agent-acp': '.claude/settings.json',
  'codex-acp': '.codex/config.toml',
};

/** Every test that uses this also shows that nothing is left alive and that the agent's settings are unchanged. */
export async function setUp(
  name: string,
  {respond, env, settings = {}, codexHooks, agent = ACP_AGENTS.find(each => each.name === name)} = {},
) {
  const {model, cwd} = await setUpModel({respond});
  const options = agent.setUp(model);
  const given = value => (typeof value === 'function' ? value(model) : value);
  const file = join(model.home, SETTINGS[name]);
  const read = () => (existsSync(file) ? readFileSync(file, 'utf8') : '{}');
  mkdirSync(dirname(file), {recursive: true});
  if (codexHooks) writeFileSync(join(model.home, '.codex/hooks.json'), JSON.stringify(codexHooks));
  const toml = (settings.toml ?? '') + (codexHooks ? await trustForHooks(model.home) : '');
  const isToml = file.endsWith('.toml');
  writeFileSync(file, isToml ? read() + toml : JSON.stringify({...JSON.parse(read()), ...given(settings)}));
  const before = read();
  const bridge = createBridge({providers: [acp({...options, env: {...options.env, ...given(env)}})], stateDir: false});
  onTestFinished(async () => {
    const alive = processesIn(model.home);
    await bridge.close();
    expect(alive).toEqual([]);
    expect(read()).toBe(before);
  });
  const run = (prompt: string, request = {}) =>
    bridge.run({provider: name, prompt, cwd, startupMs: 90_000, ...request});
  const write = (path: string, content: string | Buffer, mode?: number) => {
    mkdirSync(dirname(join(model.home, path)), {recursive: true});
    writeFileSync(join(model.home, path), content, {mode});
    return join(model.home, path);
  };
  return {model, cwd, run, write};
}

export const hook = (event: string, command: string) => ({hooks: {[event]: [{hooks: [{type: 'command', command}]}]}});
export const withError = (code: string, reason?: string) => ({ok: false, error: {code, ...(reason && {reason})}});

/** Gives these replies in order, and then the last again. Requests on the side, as for a title, get none of them. */
export function inTurn(...replies) {
  return request => {
    if (request.tools.length === 0 || /User's first message|Existing memory files/.test(request.userMessages.join())) {
      return {say: 'Nothing.'};
    }
    const reply = replies.length > 1 ? replies.shift() : replies[0];
    return typeof reply === 'function' ? reply(request) : reply;
  };
}
