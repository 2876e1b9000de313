import {writeFile} from 'node:fs';
import {stripVTControlCharacters} from 'node:util';
import {errnoOf} from '../settlement/errors.js';
import {EXIT} from './exit-codes.js';

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it removes
const CONTROL = /[\u0000-\u0008\u000b-\u001f\u007f-\u009f]/g;

// A reader that goes away is no reason to crash, and so to leave the agent behind.
process.stderr.on('error', () => {});
process.stdout.on('error', error => {
  if (errnoOf(error) === 'EPIPE' || errnoOf(error) === 'EIO') return;
  printError(`subagent-bridge: the output could not be written: ${error.message}`);
  process.once('exit', code => {
    process.exitCode = code || EXIT.failed;
  });
});

let terminalWrites: Promise<unknown> | undefined;

/** Node writes to a terminal synchronously, so a paused one (Ctrl-S, a stalled ssh) would stop every deadline. */
function write(stream: NodeJS.WriteStream & {fd: number}, text: string): void {
  if (!stream.isTTY) {
    if (stream.writable) stream.write(text);
    return;
  }
  const written: Promise<unknown> = Promise.resolve(terminalWrites)
    .then(() => new Promise(resolve => writeFile(stream.fd, text, resolve)))
    .then(() => {
      if (terminalWrites === written) terminalWrites = undefined;
    });
  terminalWrites = written;
}

/** Our own control sequences, for the terminal on stderr. With `ifIdle`, nothing is added to a backlog. */
export function drawOnTerminal(sequence: string, {ifIdle = false} = {}): void {
  if (!(ifIdle && terminalWrites)) write(process.stderr, sequence);
}

/** Text that cannot drive a terminal. */
export function inert(text: string): string {
  return stripVTControlCharacters(text).replace(CONTROL, '');
}

/** Byte for byte in a pipe; inert on a terminal. */
export function printText(text: string): void {
  write(process.stdout, process.stdout.isTTY ? inert(text) : text);
}

/** On a terminal it ends with a newline, so that what follows has a line of its own. */
export function printAnswer(text: string): void {
  printText(process.stdout.isTTY && text !== '' && !text.endsWith('\n') ? `${text}\n` : text);
}

export function printJson(value: unknown): void {
  // JSON escapes the other control characters itself.
  const json = JSON.stringify(value).replace(/[\u007f-\u009f]/g, found => `\\u00${found.charCodeAt(0).toString(16)}`);
  printText(`${json}\n`);
}

export function printError(line: string): void {
  write(process.stderr, `${inert(line)}\n`);
}

export function printWarning(message: string): void {
  printError(`warning: ${message}`);
}

/** Resolves when stdout has room again, or never will. */
export async function outputDrained(): Promise<void> {
  const {stdout} = process;
  await terminalWrites;
  if (!stdout.writable || !stdout.writableNeedDrain) return;
  await new Promise(resolve => stdout.write('', resolve));
}
