import {join} from 'node:path';
import {asObject, type Frame} from '../../../src/provider.js';
import type {Variables} from '../../home.js';
import {isInside} from '../../paths.js';
import {asStrings} from '../frames.js';
import {readJson} from './files.js';
import {isConfigDir, type Layout, layoutOf} from './layout.js';

export type SettingsFile = {
  path: string;
  /** The folder that holds its `.claude`. */
  folder: string;
  /** Whether `claude -p` loads it. Of any other, only the restrictions count. */
  isLoaded: boolean;
  /** May hold secrets. */
  settings: Frame;
};

/**
 * The project's settings files, from the root down. Claude Code loads those of the working folder and the local one of
 * the repository's main root. The others are read too, so that a call in a package does not escape the root's rules.
 */
export async function settingsFilesOf(layout: Layout): Promise<SettingsFile[]> {
  const {cwd, root, mainRoot} = layout;
  const folders = new Set([mainRoot, ...layout.folders.filter(folder => isInside(root, folder))]);
  const files = await Promise.all(
    [...folders].flatMap(folder =>
      ['settings.json', 'settings.local.json'].map(async name => {
        const isLocal = name !== 'settings.json';
        if (!isLocal && (!isInside(folder, cwd) || (await isConfigDir(join(folder, '.claude'), layout)))) return [];
        const path = join(folder, '.claude', name);
        const isLoaded = folder === cwd || (isLocal && folder === mainRoot && folder !== layout.home);
        return [{path, folder, isLoaded, settings: await readJson(layout.sources.add(path))}];
      }),
    ),
  );
  return files.flat();
}

/** For a call in a copy: the rules that keep the original's files from being read, the user's relative ones too. */
export async function settingsOfOrigin(origin: string, env: Variables, {sources}: Layout): Promise<SettingsFile[]> {
  const layout = await layoutOf(origin, env, sources);
  const [ofProject, own] = await Promise.all([settingsFilesOf(layout), ownSettingsOf(layout)]);
  const relative = own.map(({path, settings}) => {
    const deny = asStrings(asObject(settings.permissions).deny).filter(rule => /^Read\([^/~]/.test(rule));
    return {path, folder: origin, settings: {permissions: {deny}}};
  });
  const inBoth = ofProject.flatMap(file =>
    file.isLoaded && file.folder !== origin ? [file, {...file, folder: origin}] : file,
  );
  return [...inBoth, ...relative].map(file => ({...file, isLoaded: false}));
}

const MANAGED_ELSEWHERE: Record<string, string> = {
  darwin: '/Library/Application Support/ClaudeCode',
  win32: 'C:\\Program Files\\ClaudeCode',
};
const MANAGED = MANAGED_ELSEWHERE[process.platform] ?? '/etc/claude-code';

/** The user's and the administrator's settings. Claude Code applies them itself, but not to the files that we read. */
export function ownSettingsOf({configDir, sources}: Layout): Promise<SettingsFile[]> {
  return Promise.all(
    [
      {folder: configDir, path: join(configDir, 'settings.json')},
      {folder: MANAGED, path: join(MANAGED, 'managed-settings.json')},
    ].map(async file => ({
      ...file,
      isLoaded: true,
      settings: await readJson(sources.add(file.path)).catch(() => ({})),
    })),
  );
}
