import type {Command, Finished} from './platform.js';

const MAX_OUTPUT_BYTES = 500 * 1024 * 1024;
/** A program that git has started may hold its stderr open for ever. */
const LAST_WORDS_MS = 100;

/** `onSpawn` gets the pid at once. The command is killed when its signal aborts. */
export async function run(
  {file, args, env, cwd, input, outputFile, signal}: Command,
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
    ...(input ? {input} : {stdin: 'ignore'}),
    ...(outputFile && {stdout: {file: outputFile}, buffer: {stdout: false}}),
    // Ctrl-C must reach our process alone, which then decides what is stopped.
    detached: process.platform !== 'win32',
    cleanup: false,
    cancelSignal: signal,
    killSignal: 'SIGKILL',
  });
  if (child.pid !== undefined) onSpawn?.(child.pid);
  child.once('exit', () => AbortSignal.timeout(LAST_WORDS_MS).addEventListener('abort', () => child.stderr?.destroy()));
  const {exitCode, stdout, stderr, isMaxBuffer, originalMessage, shortMessage, cause} = await child;
  if (exitCode === undefined || isMaxBuffer || cause) throw new Error(originalMessage || shortMessage);
  const bytes = (output: unknown): Buffer =>
    output instanceof Uint8Array ? Buffer.from(output.buffer, output.byteOffset, output.length) : Buffer.alloc(0);
  return {code: exitCode, stdout: bytes(stdout), stderr: bytes(stderr).toString()};
}
