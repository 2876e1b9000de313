import xterm from '@xterm/headless';
import {execa} from 'execa';
import {expect, onTestFinished, vi} from 'vitest';
import {CLI} from './command.js';
import {PATIENCE} from './processes.js';

/**
 * Runs the built command in a real pseudo-terminal, and draws its output in an emulated one.
 * `around` is a line of shell in which `bridge` stands for the command with its arguments.
 */
export function onTerminal(args: string[], {cwd, env, columns = 80, around = 'bridge'}) {
  const words = [process.execPath, CLI, ...args];
  const variables = Object.fromEntries(words.map((word, index) => [`WORD${index}`, word]));
  const command = Object.keys(variables).map(name => `"$${name}"`);
  const line = `stty cols ${columns} rows 40; bridge() { exec ${command.join(' ')}; }; ${around}`;
  const all = {PATH: process.env.PATH, TERM: 'xterm', SHELL: '/bin/sh', LANG: 'C.UTF-8', ...env, ...variables};
  const child = execa('script', ['-qec', line, '/dev/null'], {cwd, env: all, extendEnv: false, reject: false});
  onTestFinished(async () => {
    child.kill();
    await child;
  });

  const terminal = new xterm.Terminal({cols: columns, rows: 40, scrollback: 5000, allowProposedApi: true});
  const seen = {bytes: '', title: undefined};
  terminal.onTitleChange(title => Object.assign(seen, {title}));
  child.stdout.on('data', chunk => {
    seen.bytes += chunk;
    terminal.write(chunk);
  });
  const rows = () =>
    Array.from({length: terminal.buffer.active.length}, (_, row) => terminal.buffer.active.getLine(row));
  const text = () =>
    rows()
      .map(row => row.translateToString(true))
      .join('\n')
      .trimEnd();
  return {
    seen,
    text,
    /** The rows into which a line that was too long has spilt. */
    spilt: () => rows().flatMap(row => (row.isWrapped ? row.translateToString(true) : [])),
    type: (keys: string) => child.stdin.write(keys),
    shows: (pattern: RegExp | string) => vi.waitFor(() => expect(text()).toMatch(pattern), PATIENCE),
    /** Gives the exit status, once all is drawn. */
    async ended() {
      const {exitCode} = await child;
      await new Promise<void>(resolve => terminal.write('', resolve));
      return exitCode;
    },
  };
}
