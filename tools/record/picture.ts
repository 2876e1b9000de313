// Draws docs/run.svg from a run of the README's first command.
import {writeFileSync} from 'node:fs';
import {CLI} from '../programs.js';
import {playTask} from './task.js';

const COLUMNS = 104;
const CELL = {width: 8.4, height: 20};
const MARGIN = 20;
const TITLE = 'Codex fixes a parser through a failed test, a finding of Claude Code and a conflict. One commit lands.';

const COLOURS: [RegExp, string][] = [
  [/^\$ |^ +--/, '#79c0ff'],
  [/^ +✗/, '#ff7b72'],
  [/│|┆/, '#e3b341'],
  [/^ +✓/, '#56d364'],
  [/^/, '#c9d1d9'],
];

function row(line: string, index: number): string {
  const shown = line.length > COLUMNS ? `${line.slice(0, COLUMNS - 1)}…` : line;
  const text = shown.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
  const fill = COLOURS.find(([pattern]) => pattern.test(line))?.[1];
  return `<text x="${MARGIN}" y="${MARGIN + 14 + index * CELL.height}" fill="${fill}" xml:space="preserve">${text}</text>`;
}

const lines = (await playTask(CLI)).flatMap(({command, output}) =>
  `$ ${command}\n${output.replace(/^/gm, '  ')}`.trimEnd().split('\n'),
);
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
