import {existsSync, mkdirSync, readFileSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {onTestFinished, vi} from 'vitest';
import {codex} from '../../providers/codex/index.js';
import {PATIENCE} from '../rig/processes.js';
import {fixture, standIn} from '../rig/stand-in.js';
import {LINES, repository} from '../workspace/repository.js';

export const finding = (title, more = {}) => ({
  severity: 'high',
  path: 'a.txt',
  line: 1,
  title,
  detail: 'Why.',
  ...more,
});
/** A reviewer's script. */
export const finds = (...findings) => `cat <<'END'\n${JSON.stringify({findings})}\nEND`;
export const APPROVES = finds();
export const OUT_OF_QUOTA = 'exit 75';

/**
 * A repository on the branch `main`, with the agent `codex` and the reviewers `first` and `second`, for a bridge and for the
 * command. `play` gives each the scripts of its turns.
 */
export function project(script = `${LINES} > a.txt; echo b > b.txt; commit First`, options = {}) {
  const place = repository(
    script,
    'git init -q -b main; git config user.name T; git config user.email t@example.invalid',
  );
  const {home, cwd, stateDir, sh} = place;
  const agents = Object.fromEntries(
    ['codex', 'first', 'second'].map(name => [
      name,
      {type: 'codex', bin: process.execPath, args: [fixture('tasks/agent'), home, name]},
    ]),
  );
  mkdirSync(join(home, '.config/subagent-bridge'), {recursive: true});
  writeFileSync(join(home, '.config/subagent-bridge/config.json'), JSON.stringify({agents}));
  writeFileSync(join(home, 'turns.jsonl'), '');
  const providers = Object.entries(agents).map(([name, {bin, args}]) => ({...codex({bin, args}), name}));
  const bridge = standIn('', {stateDir, providers, ...options});
  const play = roles => {
    for (const [role, scripts] of Object.entries(roles))
      writeFileSync(join(home, `${role}.json`), JSON.stringify([scripts].flat()));
  };
  play({codex: 'echo work > new.txt', first: APPROVES, second: APPROVES});
  // The checks of these tests write beside the copy, and commit to the user's branch.
  const usual = {
    provider: 'codex',
    prompt: 'Fix the parser',
    cwd,
    permissions: 'workspace-write',
    checkPermissions: 'full',
  };
  const start = (more = {}) => bridge.start({...usual, ...more});
  onTestFinished(() => bridge.close());
  return {
    ...place,
    bridge,
    providers,
    play,
    start,
    run: (more = {}) => start(more).outcome,
    land: async (id, more?) => (await bridge.land(id, more)).outcome,
    retry: async (id, more?) => (await bridge.retry(id, more)).outcome,
    /** The command line of such a call. */
    task: (...flags) => [
      'run',
      'codex',
      usual.prompt,
      '--permissions',
      'workspace-write',
      '--check-permissions',
      'full',
      '--cwd',
      cwd,
      ...flags,
    ],
    turns: role =>
      place
        .lines('turns.jsonl', home)
        .map(line => JSON.parse(line))
        .filter(turn => turn.role === role),
    /** A script that does something in the user's folder, as the user. With `name`, only the first time. */
    asUser: (text, name?) => {
      const inFolder = `(cd ${cwd} && ${text}) >/dev/null`;
      return name ? `{ test -e ${home}/${name} || { touch ${home}/${name}; ${inFolder}; }; }` : inFolder;
    },
    subjects: (branch = 'main') => sh(`git log --format=%s ${branch}`).split('\n'),
    read: (path, folder = cwd) => readFileSync(join(folder, path), 'utf8'),
    until: name => vi.waitUntil(() => existsSync(join(home, name)), PATIENCE),
  };
}
