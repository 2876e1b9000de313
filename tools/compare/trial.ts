import {execFileSync, spawn} from 'node:child_process';
import {existsSync} from 'node:fs';
import {mkdir, readFile, writeFile} from 'node:fs/promises';
import {join} from 'node:path';
import {createInterface} from 'node:readline';
import {setTimeout as sleep} from 'node:timers/promises';
import {type ScriptedModel, startScriptedModel} from '../../src/testing/index.js';
import {type Found, handleOn, processesIn, processesWith} from '../machine.js';
import type {Contender, Ending} from './contenders.js';
import {answer, daemonProof, editedFile, type Fault, longCommand} from './faults.js';

/** How long a call may run past its deadline. acpx starts its clock late, once the session is open. */
const patienceMs = 20_000;
/** How long a call's processes get to go after it. */
const graceMs = 8000;

export type Seen = {
  ending?: Ending & {ms: number};
  hasText: boolean;
  hasFile: boolean;
  namesFile: boolean;
  left: string[];
};
type Host = {pid?: number; text: string; answer?: string; files: string[]; ending?: Ending & {at: number}};

/** The live processes that work in `home`, or have it as `HOME`. */
function processesOf(home: string): Found[] {
  const found = [...processesIn(home), ...processesWith(`HOME=${home}`)];
  return [...new Map(found.map(each => [each.pid, each])).values()];
}

/** One call under one fault, in a home of its own. Whatever it leaves is counted and then ended. */
export async function runTrial(contender: Contender, fault: Fault): Promise<Seen> {
  const model = await startScriptedModel({respond: fault.respond});
  try {
    return await observe(contender, fault, model);
  } finally {
    await eventually(() => {
      for (const {pid} of processesOf(model.home)) handleOn(pid)('SIGKILL');
      return processesOf(model.home).length === 0;
    }, graceMs);
    await model.close();
  }
}

async function observe(contender: Contender, fault: Fault, {home, env, requests}: ScriptedModel): Promise<Seen> {
  const {timeoutMs, sandboxed, strike, leavesEarly} = fault;
  const [cwd, bin] = [join(home, 'project'), join(home, 'agent')];
  await mkdir(cwd);
  if (fault.edits) execFileSync('git', ['init', '--quiet'], {cwd, env});
  await writeFile(bin, `#!/bin/sh\necho $$ >"$HOME/agent.pid"\n${fault.launcher}\n`, {mode: 0o755});
  const command = contender.command({bin, cwd, prompt: 'Do the work.', sandboxed, timeoutMs, leavesEarly});
  const hostEnv = {...env, ...contender.env(sandboxed), COMPARE_AGENT: contender.program};

  let since = performance.now();
  const host = startHost(contender, command, {cwd, env: hostEnv});
  if (strike) {
    await strikeMidCommand(strike, host, home, timeoutMs);
    since = performance.now();
  }
  await eventually(() => host.ending, timeoutMs + patienceMs);
  const {ending, text, files, answer: given = text} = host;
  const hasFile = existsSync(join(cwd, editedFile));
  if (fault.edits && !hasFile) throw new Error('The edit was never made.');
  if (requests.length === 0) throw new Error(`The model was never asked: ${ending?.message}`);
  if (fault.startsDaemon && !existsSync(join(cwd, daemonProof))) throw new Error('The daemon never started.');

  const leftovers = () => processesOf(home).filter(({pid}) => pid !== host.pid);
  await eventually(() => leftovers().length === 0, graceMs);
  return {
    ending: ending && {ok: ending.ok, message: ending.message, ms: Math.round(ending.at - since)},
    // Whoever joins two parts may put a line break between them.
    hasText: given.replace(/\s+/g, ' ').includes(answer),
    hasFile,
    namesFile: files.some(path => path.endsWith(editedFile)),
    left: leftovers().map(({command}) => command),
  };
}

function startHost(
  contender: Contender,
  [program, ...args]: [string, ...string[]],
  options: {cwd: string; env: NodeJS.ProcessEnv},
): Host {
  const child = spawn(program, args, {...options, stdio: ['pipe', 'pipe', 'ignore']});
  const host: Host = {pid: child.pid, text: '', files: []};
  const end = (ending: Ending): void => {
    host.ending ??= {...ending, at: performance.now()};
  };
  let lastComplaint = '';
  createInterface({input: child.stdout}).on('line', line => {
    const {text, answer, files = [], ending, complaint} = contender.read(line);
    host.answer = answer ?? host.answer;
    host.files.push(...files);
    host.text += text ?? '';
    lastComplaint = complaint ?? lastComplaint;
    if (ending) end(ending);
  });
  child.on('error', error => end({ok: false, message: error.message}));
  child.on('close', (code, signal) => {
    end({ok: code === 0, message: `exit ${code ?? signal} ${lastComplaint}`.trim()});
  });
  return host;
}

async function strikeMidCommand(
  {target, signal}: NonNullable<Fault['strike']>,
  host: Host,
  home: string,
  timeoutMs: number,
): Promise<void> {
  const isRunning = () => processesOf(home).some(({command}) => command === longCommand);
  if (!(await eventually(isRunning, timeoutMs))) throw new Error(`The command never ran: ${host.ending?.message}`);
  const pid = target === 'host' ? Number(host.pid) : Number(await readFile(join(home, 'agent.pid'), 'utf8'));
  if (!processesOf(home).some(found => found.pid === pid)) throw new Error(`The ${target} is already gone.`);
  process.kill(pid, signal);
}

async function eventually(holds: () => unknown, limitMs: number): Promise<boolean> {
  const until = performance.now() + limitMs;
  while (!holds()) {
    if (performance.now() > until) return false;
    await sleep(200);
  }
  return true;
}
