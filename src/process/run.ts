import {spawnSync} from 'node:child_process';
import type {Command, Finished, Platform} from './platform.js';

const MAX_OUTPUT_BYTES = 500 * 1024 * 1024;
/** A program that git has started may hold its stderr open for ever. */
const LAST_WORDS_MS = 100;
const BLOCKING_MS = 5000;

/** `onSpawn` gets the pid at once. The command is killed when its signal aborts. */
export async function run(
  {file, args, env, cwd, input, dialogue, outputFile, signal}: Command,
  onSpawn?: (pid: number) => void,
): Promise<Finished> {
  // Loaded here, since only a call that needs git should pay for it.
  const {execa} = await import('execa');
  signal.throwIfAborted();
  const child = execa(file, args, {
    ...{
      env,
      extendEnv: false,
      cwd,
      reject: false,
      encoding: 'buffer',
      stripFinalNewline: false,
      maxBuffer: MAX_OUTPUT_BYTES,
    },
    ...(dialogue ? {} : input ? {input} : {stdin: 'ignore'}),
    ...(outputFile && {stdout: {file: outputFile}, buffer: {stdout: false}}),
    // Ctrl-C must reach our process alone, which then decides what is stopped.
    detached: process.platform !== 'win32',
    cleanup: false,
    cancelSignal: signal,
    killSignal: 'SIGKILL',
  });
  if (child.pid !== undefined) onSpawn?.(child.pid);
  let answering: Promise<unknown> | undefined;
  if (dialogue) {
    let heard = '';
    child.stdin?.write(input ?? '');
    child.stdout?.on('data', chunk => {
      heard += chunk;
      if (answering || !heard.endsWith(dialogue.prompt)) return;
      answering = dialogue.answer().then(answer => child.stdin?.write(answer));
      answering.finally(() => child.stdin?.end()).catch(() => {});
    });
  }
  child.once('exit', () => AbortSignal.timeout(LAST_WORDS_MS).addEventListener('abort', () => child.stderr?.destroy()));
  const {exitCode, stdout, stderr, isMaxBuffer, originalMessage, shortMessage, cause} = await child;
  await answering;
  if (exitCode === undefined || isMaxBuffer || cause) throw new Error(originalMessage || shortMessage);
  const bytes = (output: unknown): Buffer =>
    output instanceof Uint8Array ? Buffer.from(output.buffer, output.byteOffset, output.length) : Buffer.alloc(0);
  return {code: exitCode, stdout: bytes(stdout), stderr: bytes(stderr).toString()};
}

export const runNow: Platform['runNow'] = ({file, args, env, cwd}) => {
  const limits = {timeout: BLOCKING_MS, killSignal: 'SIGKILL', windowsHide: true} as const;
  const {status, stdout, stderr, error} = spawnSync(file, args, {env, cwd, ...limits});
  return {code: status ?? -1, stdout: stdout ?? Buffer.alloc(0), stderr: error?.message ?? String(stderr)};
};
