// The real ACP agents. Each is set up to know only the scripted model, and to reach nothing beyond loopback.
import {mkdirSync, writeFileSync} from 'node:fs';
import {dirname, join} from 'node:path';
import {fileURLToPath} from 'node:url';
import type {AcpOptions} from '../../providers/acp/index.js';
import type {ScriptedModel} from '../../src/testing/index.js';
import {install, node22} from '../../tools/other-versions.js';
import {claudeBin, codexBin} from '../rig/real-agents.js';

export type AcpAgent = {name: string; version: string; setUp(model: ScriptedModel): AcpOptions};

const installed = (name: string, version: string, file: string) => join(install(`${name}@${version}`), name, file);

function writeSettings({home}: ScriptedModel, path: string, settings: object) {
  mkdirSync(dirname(join(home, path)), {recursive: true});
  writeFileSync(join(home, path), JSON.stringify(settings, null, 2));
}

function agent(
  name: string,
  version: string,
  command: (model: ScriptedModel, version: string) => Pick<AcpOptions, 'bin' | 'args' | 'env'>,
): AcpAgent {
  return {name, version, setUp: model => ({name, ...command(model, version), inheritEnv: false})};
}

const bare = ({env: {PATH, HOME}}: ScriptedModel) => ({PATH, HOME});

export const qwenAt = (version: string) =>
  agent('qwen', version, model => {
    writeSettings(model, '.qwen/settings.json', {
      // Without it, Qwen Code rewrites the file.
      $version: 4,
      general: {enableAutoUpdate: false},
      privacy: {usageStatisticsEnabled: false},
      telemetry: {enabled: false},
    });
    return {
      bin: node22(),
      args: [installed('@qwen-code/qwen-code', version, 'cli.js'), '--acp'],
      env: {...bare(model), OPENAI_API_KEY: 'scripted', OPENAI_BASE_URL: `${model.url}/v1`, OPENAI_MODEL: 'scripted'},
    };
  });

export const ACP_AGENTS: AcpAgent[] = [
  agent('gemini', '0.72.0', (model, version) => {
    writeSettings(model, '.gemini/settings.json', {
      general: {enableAutoUpdate: false, enableAutoUpdateNotification: false},
      privacy: {usageStatisticsEnabled: false},
      telemetry: {enabled: false},
      // With no model named, it first asks a model which one to use.
      model: {name: 'gemini-2.5-pro'},
    });
    return {
      bin: process.execPath,
      args: [installed('@google/gemini-cli', version, 'bundle/gemini.js'), '--acp'],
      env: {...bare(model), GEMINI_API_KEY: 'scripted', GOOGLE_GEMINI_BASE_URL: model.url},
    };
  }),

  agent('opencode', '1.19.5', (model, version) => {
    const options = {baseURL: `${model.url}/v1`, apiKey: 'scripted'};
    writeSettings(model, '.config/opencode/opencode.json', {
      $schema: 'https://opencode.ai/config.json',
      autoupdate: false,
      share: 'disabled',
      enabled_providers: ['scripted'],
      model: 'scripted/scripted',
      provider: {scripted: {npm: '@ai-sdk/openai-compatible', options, models: {scripted: {}, other: {}}}},
    });
    return {
      bin: installed(`opencode-${process.platform}-${process.arch}`, version, 'bin/opencode'),
      args: ['acp'],
      env: {
        ...bare(model),
        OPENCODE_DISABLE_AUTOUPDATE: '1',
        OPENCODE_DISABLE_MODELS_FETCH: '1',
        OPENCODE_DISABLE_DEFAULT_PLUGINS: '1',
        OPENCODE_DISABLE_LSP_DOWNLOAD: '1',
        // At each start it installs its plugin library from the registry.
        npm_config_offline: 'true',
        npm_config_registry: model.url,
      },
    };
  }),

  qwenAt('0.24.4'),

  agent('codex-acp', '2.13.0', model => ({
    bin: process.execPath,
    args: [fileURLToPath(new URL('../../node_modules/@agentclientprotocol/codex-acp/dist/index.js', import.meta.url))],
    // Codex warns of a model that it does not know.
    env: {...model.env, CODEX_PATH: codexBin, CODEX_CONFIG: '{"model": "gpt-5.5"}'},
  })),

  agent('claude-agent-acp', '0.101.0', (model, version) => ({
    bin: node22(),
    args: [installed('@agentclientprotocol/claude-agent-acp', version, 'dist/index.js')],
    env: {...model.env, CLAUDE_CODE_EXECUTABLE: claudeBin},
  })),
];
