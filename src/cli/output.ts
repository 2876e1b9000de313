import {writeFile} from 'node:fs';
import {stripVTControlCharacters} from 'node:util';
import {BridgeError, errnoOf} from '../base/errors.js';
import {statOf} from '../process/descriptor.js';
import {EXIT} from './exit-codes.js';

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it removes
const CONTROL = /[\u0000-\u0008\u000b-\u001f\u007f-\u009f]/g;

export type Stream = NodeJS.WriteStream & {fd: number};

/** Text that cannot drive a terminal. */
export function inert(text: string): string {
  return stripVTControlCharacters(text).replace(CONTROL, '');
}

/** The command's stdout and stderr. */
export class Output {
  #terminalWrites: Promise<unknown> | undefined;
  #endsInMidLine = false;
  #gathered: unknown[] | undefined;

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
    if (text !== '') this.#endsInMidLine = !text.endsWith('\n');
    this.#write(process.stdout, process.stdout.isTTY ? inert(text) : text);
  }

  /** On a terminal it ends with a newline, so that what follows has a line of its own. */
  answer(text: string): void {
    this.text(process.stdout.isTTY && text !== '' && !text.endsWith('\n') ? `${text}\n` : text);
  }

  readonly json = (value: unknown): void => {
    if (this.#gathered) return void this.#gathered.push(value);
    // JSON escapes the other control characters itself.
    const json = JSON.stringify(value).replace(/[\u007f-\u009f]/g, found => `\\u00${found.charCodeAt(0).toString(16)}`);
    this.text(`${json}\n`);
  };

  /** If that `isWanted`, the documents that `work` prints become one. */
  async withJsonAsArray(isWanted: boolean, work: () => Promise<void>): Promise<void> {
    const gathered: unknown[] = [];
    this.#gathered = isWanted ? gathered : undefined;
    await work().finally(() => {
      this.#gathered = undefined;
    });
    if (isWanted) this.json(gathered);
  }

  /** Prints a `BridgeError`, and gives the exit status. Any other error is a bug, and is thrown again. */
  refusal(error: unknown, asJson: boolean): number {
    if (!(error instanceof BridgeError)) throw error;
    if (asJson) this.json({error: {code: error.code, message: error.message}});
    this.error(`subagent-bridge: ${error.message}`);
    return error.code.endsWith('_UNAVAILABLE') ? EXIT.failed : EXIT.refused;
  }

  error(line: string): void {
    const lead = this.#endsInMidLine && goToOnePlace() ? '\n' : '';
    this.#endsInMidLine = false;
    this.#write(process.stderr, `${lead}${inert(line)}\n`);
  }

  readonly warning = (message: string): void => this.error(`warning: ${message}`);

  /** With our own control sequences, so all else in it must be inert already. */
  draw(sequence: string, stream: Stream = process.stderr): void {
    this.#write(stream, sequence);
  }

  /** Resolves when the streams have room again, or never will. */
  async drained(streams: Stream[] = [process.stdout]): Promise<void> {
    await this.#terminalWrites;
    for (const stream of streams)
      if (stream.writable && stream.writableNeedDrain) await new Promise(resolve => stream.write('', resolve));
  }

  /** Node writes to a terminal synchronously, so a paused one (Ctrl-S, a stalled ssh) would stop every deadline. */
  #write(stream: Stream, text: string): void {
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

/** As after `2>&1`. */
function goToOnePlace(): boolean {
  const [stdout, stderr] = [statOf(1), statOf(2)];
  // Windows numbers no pipe and no console.
  return stdout.dev === stderr.dev && stdout.ino === stderr.ino && (stdout.ino !== 0n || stdout.isCharacterDevice());
}
