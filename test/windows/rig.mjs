// These checks run beside the installed package, with none of the project's own tools.
import assert from 'node:assert/strict';
import {spawn} from 'node:child_process';
import {once} from 'node:events';
import {mkdirSync, mkdtempSync, realpathSync, rmSync} from 'node:fs';
import {createRequire} from 'node:module';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {text as readAll} from 'node:stream/consumers';
import {setTimeout as sleep} from 'node:timers/promises';
import {fileURLToPath} from 'node:url';
import koffi from 'koffi';
import {createBridge} from 'subagent-bridge';
import {codex} from 'subagent-bridge/codex';

export const inApp = path => fileURLToPath(new URL(`../../${path}`, import.meta.url));
export const CLI = inApp('node_modules/subagent-bridge/dist/bin/cli.js');
export const AGENT = inApp('fixtures/windows/agent.mjs');
/** What npm writes its shims with. */
export const writeShims = createRequire(join(process.execPath, '../node_modules/npm/index.js'))('cmd-shim');

const kernel32 = koffi.load('kernel32.dll');

const openProcess = kernel32.func('intptr_t OpenProcess(uint32, int, uint32)');
const wait = kernel32.func('uint32 WaitForSingleObject(intptr_t, uint32)');
const terminate = kernel32.func('int TerminateProcess(intptr_t, uint32)');

/** The handle is never closed, so its pid goes to no stranger while the checks run. */
const handles = new Map();
function handleOn(pid) {
  if (!handles.get(pid)) handles.set(pid, openProcess(0x10_0801, 0, pid));
  return handles.get(pid);
}

export const isAlive = pid => handleOn(pid) !== 0 && wait(handleOn(pid), 0) !== 0;
export const kill = pid => terminate(handleOn(pid), 1);
/** Padded to the six arguments that Wine 10 reads. */
const suspend = koffi.load('ntdll.dll').func('int NtSuspendProcess(intptr_t, int, int, int, int, int)');
export const freeze = pid => suspend(handleOn(pid), 0, 0, 0, 0, 0);
export const pidsOf = processes => processes.map(({pid}) => pid).sort();

/** Every process, with its parent's pid and its program's name. */
export function allProcesses() {
  const snapshot = kernel32.func('intptr_t CreateToolhelp32Snapshot(uint32, uint32)')(0x2, 0);
  const [first, next] = ['First', 'Next'].map(name => kernel32.func(`int Process32${name}W(intptr_t, void *)`));
  const [all, entry] = [[], Buffer.alloc(568)];
  entry.writeUInt32LE(entry.length);
  for (let more = first(snapshot, entry); more; more = next(snapshot, entry))
    all.push({
      pid: entry.readUInt32LE(8),
      parent: entry.readUInt32LE(32),
      name: entry.toString('utf16le', 44).split('\0')[0],
    });
  kernel32.func('int CloseHandle(intptr_t)')(snapshot);
  return all;
}

/** Like `toMatchObject`, with patterns for text. */
export function matches(actual, expected) {
  const cut = (value, like) => {
    if (like instanceof RegExp) return like.test(value) ? like : value;
    if (!like || !value || typeof like !== 'object' || typeof value !== 'object') return value;
    if (Array.isArray(like)) return value.map((each, index) => cut(each, like[index]));
    return Object.fromEntries(Object.keys(like).map(key => [key, cut(value[key], like[key])]));
  };
  try {
    assert.deepEqual(cut(actual, expected), expected);
  } catch (error) {
    throw new Error(`${error.message}\nin ${JSON.stringify(actual)}`);
  }
}

export async function until(holds) {
  for (const end = Date.now() + 60_000; ; await sleep(25)) {
    try {
      return await holds();
    } catch (error) {
      if (Date.now() > end) throw error;
    }
  }
}

export const untilGone = pids => until(() => assert.deepEqual(pids.filter(isAlive), []));

/** A home and a working folder, which bridges and the installed command share. */
export function site(context) {
  const home = realpathSync.native(mkdtempSync(join(tmpdir(), 'Some One-')));
  const cwd = join(home, 'My Work & Co (é)');
  mkdirSync(cwd);
  const cleanUps = [];
  context.after(async () => {
    for (const cleanUp of cleanUps) await cleanUp();
    await until(() => rmSync(home, {recursive: true, force: true}));
  });
  const stateDir = join(home, 'Local/subagent-bridge');
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    USERPROFILE: home,
    LOCALAPPDATA: join(home, 'Local'),
    APPDATA: join(home, 'Roaming'),
  };

  function start(args, more = {}) {
    const child = spawn(process.execPath, args, {cwd, windowsHide: true, ...more, env: {...env, ...more.env}});
    cleanUps.push(() => child.kill());
    return child;
  }
  async function node(args, {input = '', ...more} = {}) {
    const child = start(args, more);
    child.stdin.end(input);
    const [stdout, stderr, [exitCode]] = await Promise.all([
      readAll(child.stdout),
      readAll(child.stderr),
      once(child, 'exit'),
    ]);
    return {stdout, stderr, exitCode};
  }
  const cli = (args, more) => node([CLI, ...args], more);
  async function json(args, more) {
    const {stdout, stderr} = await cli([...args, '--json'], more);
    if (!stdout) throw new Error(stderr);
    return JSON.parse(stdout);
  }
  function bridge(agent = {}, options = {}) {
    const made = createBridge({providers: [codex({bin: AGENT, ...agent})], stateDir, ...options});
    cleanUps.push(() => made.close());
    return made;
  }
  return {
    home,
    cwd,
    stateDir,
    env,
    start,
    node,
    cli,
    json,
    bridge,
    request: (plan = {}, more = {}) => ({provider: 'codex', prompt: JSON.stringify(plan), cwd, ...more}),
    /** Ends these when the check does. */
    own(pids) {
      for (const pid of pids) handleOn(pid);
      cleanUps.push(() => pids.forEach(kill));
      return pids;
    },
  };
}

/** The words of `run` for the stand-in. */
export const runWords = (plan, ...more) => ['run', 'codex', JSON.stringify(plan), '--bin', AGENT, ...more];

/** The first text of a call, which is its agent's pids. */
export function pidsIn(call) {
  return new Promise((resolve, reject) => {
    call.on('event', ({type, text}) => type === 'text' && resolve(JSON.parse(text)));
    call.outcome.then(outcome => reject(new Error(JSON.stringify(outcome))));
  });
}
