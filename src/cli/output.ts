import {writeFile} from 'node:fs';
import {stripVTControlCharacters} from 'node:util';
import {errnoOf} from '../settlement/errors.js';
import {EXIT} from './exit-codes.js';

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it removes
const CONTROL = /[\u0000-\u0008\u000b-\u001f\u007f-\u009f]/g;

/** Text that cannot drive a terminal. */
export function inert(text: string): string {
  return stripVTControlCharacters(text).replace(CONTROL, '');
}

/** The command's stdout and stderr. */
export class Output {
  #terminalWrites: Promise<unknown> | undefined;

  constructor() {
    // A reader that goes away is no reason to crash, and so to leave the agent behind.
    process.stderr.on('error', () => {});
    process.stdout.on('error', error => {
      if (errnoOf(error) === 'EPIPE' || errnoOf(error) === 'EIO') return;
      this.error(`subagent-bridge: the output could not be written: ${error.message}`);
      process.once('exit', code => {
        process.exitCode = code || EXIT.failed;
      });
    });
  }

  /** Byte for byte in a pipe; inert on a terminal. */
  text(text: string): void {
    this.#write(process.stdout, process.stdout.isTTY ? inert(text) : text);
  }

  /** On a terminal it ends with a newline, so that what follows has a line of its own. */
  answer(text: string): void {
    this.text(process.stdout.isTTY && text !== '' && !text.endsWith('\n') ? `${text}\n` : text);
  }

  readonly json = (value: unknown): void => {
    // JSON escapes the other control characters itself.
    const json = JSON.stringify(value).replace(/[\u007f-\u009f]/g, found => `\\u00${found.charCodeAt(0).toString(16)}`);
    this.text(`${json}\n`);
  };

  error(line: string): void {
    this.#write(process.stderr, `${inert(line)}\n`);
  }

  readonly warning = (message: string): void => this.error(`warning: ${message}`);

  /** Our own control sequences, for the terminal on stderr. With `ifIdle`, nothing is added to a backlog. */
  draw(sequence: string, {ifIdle = false} = {}): void {
    if (!(ifIdle && this.#terminalWrites)) this.#write(process.stderr, sequence);
  }

  /** Resolves when stdout has room again, or never will. */
  async drained(): Promise<void> {
    const {stdout} = process;
    await this.#terminalWrites;
    if (stdout.writable && stdout.writableNeedDrain) await new Promise(resolve => stdout.write('', resolve));
  }

  /** Node writes to a terminal synchronously, so a paused one (Ctrl-S, a stalled ssh) would stop every deadline. */
  #write(stream: NodeJS.WriteStream & {fd: number}, text: string): void {
    if (!stream.isTTY) {
      if (stream.writable) stream.write(text);
      return;
    }
    const written: Promise<unknown> = Promise.resolve(this.#terminalWrites)
      .then(() => new Promise(resolve => writeFile(stream.fd, text, resolve)))
      .then(() => {
        if (this.#terminalWrites === written) this.#terminalWrites = undefined;
      });
    this.#terminalWrites = written;
  }
}
