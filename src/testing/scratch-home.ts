import {mkdir, mkdtemp, realpath, writeFile} from 'node:fs/promises';
import {tmpdir} from 'node:os';
import {join} from 'node:path';

/** Makes a home folder and an environment in which both agents know no model but the one at `url`. */
export async function createScratchHome(url: string): Promise<{home: string; env: Record<string, string>}> {
  const home = await realpath(await mkdtemp(join(tmpdir(), 'scripted-model-')));
  const env = {
    PATH: process.env.PATH ?? '/usr/bin:/bin',
    HOME: home,
    ...(process.platform === 'win32' && {USERPROFILE: home, APPDATA: home, LOCALAPPDATA: home}),
    // Codex makes no helper programs in a home below its temporary folder, and with bubblewrap 0.8 its sandbox needs one.
    ...(process.platform === 'linux' && {TMPDIR: join(home, '.tmp')}),
    CODEX_HOME: join(home, '.codex'),
    CLAUDE_CONFIG_DIR: join(home, '.claude'),
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: 'scripted',
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
  };
  if (env.TMPDIR) await mkdir(env.TMPDIR);
  await mkdir(env.CLAUDE_CONFIG_DIR);
  await mkdir(env.CODEX_HOME);
  await writeFile(join(env.CODEX_HOME, 'config.toml'), codexConfig(url));
  return {home, env};
}

/** Updates, analytics, plugins and apps are off because each would reach beyond loopback. */
function codexConfig(url: string): string {
  return `model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false

[analytics]
enabled = false

[features]
apps = false
plugins = false

[model_providers.scripted]
name = "Scripted model"
base_url = "${url}/v1"
wire_api = "responses"
`;
}
