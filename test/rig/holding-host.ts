import {spawn} from 'node:child_process';
import {once} from 'node:events';
import {cpSync, readdirSync, symlinkSync} from 'node:fs';
import {join} from 'node:path';
import {expect, vi} from 'vitest';
import {processesWith} from '../../tools/machine.js';
import {ROOT} from '../../tools/programs.js';
import {scratchFolder} from './command.js';
import {endAfterTest, guardiansWith, jsonLines, PATIENCE} from './processes.js';
import {site} from './site.js';
import {fixture} from './stand-in.js';

/** Another installation of the package, with a SQLite of its own. */
export function copyOfPackage() {
  const root = scratchFolder();
  for (const part of ['package.json', 'dist', 'node_modules/@photostructure'])
    cpSync(join(ROOT, part), join(root, part), {
      recursive: true,
      filter: path => !/\/(dist\/tools|upstream)$|\.(ts|cache)$/.test(path),
    });
  for (const name of readdirSync(join(ROOT, 'node_modules')).filter(name => name !== '@photostructure'))
    symlinkSync(join(ROOT, 'node_modules', name), join(root, 'node_modules', name));
  return root;
}

/** A host whose call, `one`, is in mid-turn. `pids` are its agent and a daemon, as that host sees them. */
export async function holdingHost({
  command = [process.execPath],
  script = 'holds',
  root = ROOT,
  timeoutMs = 60_000,
  place = site(),
} = {}) {
  const {home, stateDir, sql} = place;
  const [file, ...args] = [...command, fixture(`stress/${script}`), root, stateDir, String(timeoutMs)];
  const env = {PATH: process.env.PATH, HOME: home, DENO_NO_UPDATE_CHECK: '1', DO_NOT_TRACK: '1'};
  const host = spawn(file, args, {cwd: home, env, stdio: ['pipe', 'pipe', 'inherit']});
  endAfterTest([host.pid]);
  const exited = once(host, 'exit');
  const next = jsonLines(host.stdout);
  const all = () => processesWith(`HOME=${home}`);
  return {
    ...place,
    host,
    exited,
    pids: await next(),
    outcome: next,
    guardians: () => guardiansWith(`HOME=${home}`),
    journals: () => all().flatMap(({pid, command}) => (command.includes('journal.cjs') ? pid : [])),
    untilNothingIsLeft: () => vi.waitFor(() => expect(all()).toEqual([]), PATIENCE),
    /** By plain SQL, since any command would itself recover the call. */
    stored: () => vi.waitFor(() => JSON.parse(sql('SELECT json FROM outcomes')[0].json), PATIENCE),
  };
}
