import {mkdtempSync, realpathSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {execa} from 'execa';
import {onTestFinished} from 'vitest';
import {CLI} from '../../tools/programs.js';
import {removeFolder} from './folders.js';
import {fixture} from './stand-in.js';

export {CLI};

/** An empty folder that is gone after the test. */
export function scratchFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'bridge-')));
  onTestFinished(() => removeFolder(folder));
  return folder;
}

/** Runs the built command. All runs of one `commandLine()` share a scratch home, and see nothing of the real one. */
export function commandLine(env: Record<string, string> = {}) {
  const home = env.HOME ?? scratchFolder();
  const cli = (args: string[], options: {input?: string; env?: Record<string, string>; cwd?: string} = {}) => {
    const child = execa(process.execPath, [CLI, ...args], {
      reject: false,
      stripFinalNewline: false,
      extendEnv: false,
      cwd: home,
      input: '',
      ...options,
      env: {PATH: process.env.PATH, HOME: home, ...env, ...options.env},
    });
    onTestFinished(async () => {
      child.kill();
      await child;
    });
    return child;
  };
  return Object.assign(cli, {home});
}

/** The flags that make a fixture the agent. */
export const agentFlags = (name = 'turn/obeys') => ['--bin', process.execPath, '--arg', fixture(name)];

/** The first event of this type that a command run with `--events` prints. */
export function printedEvent(child: {stdout: NodeJS.ReadableStream}, type: string) {
  return new Promise<Record<string, never>>((resolve, reject) => {
    let output = '';
    child.stdout.on('data', chunk => {
      output += chunk;
      const events = output.split('\n').slice(0, -1);
      const event = events.map(line => JSON.parse(line)).find(each => each.type === type);
      if (event) resolve(event);
    });
    child.stdout.on('end', () => reject(new Error(`No ${type} event in ${output}`)));
  });
}
