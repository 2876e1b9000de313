// Codex runs `git status` itself, outside its sandbox, and that runs the programs which the repository's config names.
import {gitSettingsOf, type Setup} from '../../src/provider.js';
import type {Variables} from '../home.js';

/**
 * Makes those programs fail for Codex, and gives its commands the variable as it was. They fail and are not skipped, or a hook
 * of the user's could stage a file that a filter should have encrypted.
 */
export function withoutGitPrograms({permissions, cwd}: Setup, given: Variables): {env: Variables; args: string[]} {
  const settings = permissions === 'full' ? undefined : gitSettingsOf(cwd);
  if (!settings?.namesProgram) return {env: {}, args: []};
  const {GIT_CONFIG_PARAMETERS: before = ''} = given;
  const quoted = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;
  const overrides = [
    ['core.fsmonitor', 'false'],
    ...settings.filters.flatMap(name => [
      [`filter.${name}.process`, 'false'],
      [`filter.${name}.required`, 'true'],
    ]),
  ];
  return {
    env: {GIT_CONFIG_PARAMETERS: [before, ...overrides.map(pair => pair.map(quoted).join('='))].join(' ').trim()},
    args: ['-c', `shell_environment_policy.set.GIT_CONFIG_PARAMETERS=${JSON.stringify(before)}`],
  };
}
