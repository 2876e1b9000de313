// Draws docs/run.svg from a run of the built command: the real Codex, on the scripted model.
import assert from 'node:assert/strict';
import {mkdirSync, writeFileSync} from 'node:fs';
import {delimiter, join, resolve} from 'node:path';
import {execa} from 'execa';
import {startScriptedModel} from '../../src/testing/index.js';

const COLUMNS = 100;
const CELL = {width: 8.4, height: 20};
const MARGIN = 20;
const TITLE = 'Codex answers and leaves a process behind; the bridge ends it, and "show" draws the call.';

const COMMANDS = [
  ['run', 'codex', 'Run the tests', '--permissions', 'full', '--id', 'demo'],
  ['show', 'demo'],
];
const COLOURS: [RegExp, string][] = [
  [/^\$ /, '#79c0ff'],
  [/reaped/, '#e3b341'],
  [/^✓/, '#56d364'],
  [/^/, '#c9d1d9'],
];

async function transcript(): Promise<string[]> {
  const model = await startScriptedModel({
    respond: ({toolOutputs}) => (toolOutputs.length === 0 ? {run: 'sh test.sh'} : {say: 'The tests pass.'}),
  });
  try {
    const cwd = join(model.home, 'project');
    mkdirSync(cwd);
    writeFileSync(join(cwd, 'test.sh'), 'setsid sleep 600 >/dev/null 2>&1 & sleep 0.3\n');
    const env = {...model.env, PATH: [resolve('node_modules/.bin'), model.env.PATH].join(delimiter)};
    const lines: string[] = [];
    for (const args of COMMANDS) {
      const {stdout, stderr} = await execa(process.execPath, [resolve('dist/bin/cli.js'), ...args], {
        cwd,
        env,
        extendEnv: false,
      });
      const typed = args.map(word => (word.includes(' ') ? `"${word}"` : word)).join(' ');
      lines.push(`$ subagent-bridge ${typed}`, ...[stdout, stderr].filter(Boolean), '');
    }
    return lines.join('\n').replaceAll(model.home, '~').trimEnd().split('\n');
  } finally {
    await model.close();
  }
}

function row(line: string, index: number): string {
  const shown = line.length > COLUMNS ? `${line.slice(0, COLUMNS - 1)}…` : line;
  const text = shown.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
  const fill = COLOURS.find(([pattern]) => pattern.test(line))?.[1];
  return `<text x="${MARGIN}" y="${MARGIN + 14 + index * CELL.height}" fill="${fill}" xml:space="preserve">${text}</text>`;
}

const lines = await transcript();
assert.match(lines.join('\n'), /^reaped: \d+ sleep 600$/m);
const width = COLUMNS * CELL.width + 2 * MARGIN;
const height = lines.length * CELL.height + 2 * MARGIN;
writeFileSync(
  'docs/run.svg',
  `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" role="img">
<title>${TITLE}</title>
<rect width="${width}" height="${height}" rx="8" fill="#0d1117"/>
<g font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="14">
${lines.flatMap((line, index) => (line === '' ? [] : row(line, index))).join('\n')}
</g>
</svg>
`,
);
console.log(lines.join('\n'));
