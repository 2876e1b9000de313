import {execFileSync} from 'node:child_process';
import {createHash} from 'node:crypto';
import {existsSync, lstatSync, readdirSync, readFileSync, readlinkSync} from 'node:fs';
import {join} from 'node:path';
import {onTestFinished, vi} from 'vitest';
import {createSystem} from '../../src/process/system.js';
import {Connection} from '../../src/store/connection.js';
import {Workspaces} from '../../src/workspace/index.js';
import {agentFlags} from '../rig/command.js';
import {PATIENCE} from '../rig/processes.js';
import {site} from '../rig/site.js';
import {standIn} from '../rig/stand-in.js';

export const SHELL_AGENT = agentFlags('changes/shell');
export const LINES = 'printf "%s\\n" 1 2 3 4 5 6 7 8 9';

/** Every file, link and folder, with its bytes and whether it is executable. */
export function treeOf(root: string, skip = /(?:^|\/)\.git$/): Record<string, string> {
  const visit = (path: string): [string, string][] => {
    const file = Buffer.concat([Buffer.from(root), Buffer.from(path, 'latin1')]);
    const stats = lstatSync(file);
    if (skip.test(path)) return [];
    if (stats.isSymbolicLink()) return [[path, `-> ${readlinkSync(file, 'latin1')}`]];
    if (stats.isDirectory())
      return [[`${path}/`, ''], ...readdirSync(file, 'latin1').flatMap(name => visit(`${path}/${name}`))];
    const bytes = stats.isFile() ? readFileSync(file) : Buffer.from('no file');
    return [
      [
        path,
        `${stats.mode & 0o100 ? 'x ' : ''}${bytes.length > 200 ? createHash('sha1').update(bytes).digest('hex') : bytes.toString('latin1')}`,
      ],
    ];
  };
  return Object.fromEntries(visit(''));
}

/** A repository that `script` has filled, and an agent that runs its prompt there as a shell script. */
export function repository(script = `${LINES} > a.txt; echo b > b.txt; commit`, init = 'git init -q') {
  const place = site();
  const {cwd, home, stateDir} = place;
  const identity = {
    GIT_AUTHOR_NAME: 'T',
    GIT_AUTHOR_EMAIL: 't@example.invalid',
    GIT_COMMITTER_NAME: 'T',
    GIT_COMMITTER_EMAIL: 't@example.invalid',
  };
  const env = {HOME: home, XDG_CONFIG_HOME: join(home, '.config'), GIT_CONFIG_NOSYSTEM: '1', ...identity};
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  const sh = (text: string, folder = cwd) =>
    execFileSync('sh', ['-ec', `commit() { git add -A; git commit -qm "$\{1:-Work}"; }\n${text}`], {
      cwd: folder,
      env: {PATH: process.env.PATH, ...env},
      encoding: 'utf8',
      stdio: ['ignore', 'pipe', 'pipe'],
    }).trimEnd();
  sh(`${init}\n${script}`);
  const bridge = standIn('changes/shell', {stateDir});
  const start = (prompt: string, more = {}) =>
    bridge.start({provider: 'codex', prompt, cwd, permissions: 'workspace-write', ...more});
  return {
    ...place,
    cli: (args: string[]) => place.cli(args, {env}),
    sh,
    bridge,
    start,
    run: (prompt: string, more = {}) => start(prompt, more).outcome,
    tree: () => treeOf(cwd),
    /** A script's end at which it says that it has come so far, and then waits. */
    pause: `touch ${home}/paused; exec sleep 600`,
    paused: () => vi.waitUntil(() => existsSync(join(home, 'paused')), PATIENCE),
  };
}

export const listOf = ({changes}) => changes?.files.map(({status, path}) => `${status} ${path}`);

/** As a journal's process has them. With `laterMs`, its clock is ahead by that much. */
export function workspacesIn(stateDir: string, laterMs = 0) {
  const system = createSystem();
  const clock = {...system.clock, date: () => system.clock.date() + laterMs};
  const sql = new Connection(stateDir, system.platform.files, clock);
  const workspaces = new Workspaces(stateDir, sql, {...system, clock});
  onTestFinished(async () => {
    await workspaces.end();
    system.platform.guardian.dismiss();
    sql.close();
  });
  return workspaces;
}
