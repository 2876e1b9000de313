// Fills the tables of the manual that follow from the option table. `npm run reference`; a test checks that they are current.
import {readFileSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {OPTION_FLAGS} from '../../src/cli/arguments.js';
import {groupsOf, meaningOf, spellingOf} from '../../src/cli/help.js';
import {command as run} from '../../src/cli/run.js';
import {variableOf} from '../../src/config/config.js';
import {OPTIONS} from '../../src/request/options.js';
import {ROOT} from '../programs.js';

const code = (text: string): string => `\`${text}\``;
const allowing = (source: 'variable' | 'config' | 'agent'): typeof OPTIONS =>
  OPTIONS.filter(({from}) => from?.includes(source));
const flagsOf = (options: typeof OPTIONS): string => options.map(({flag = ''}) => code(flag)).join(', ');

function flagTable(): string {
  const rows = groupsOf(run.flags).flatMap(([, flags]) =>
    flags.map(flag => {
      const key = OPTION_FLAGS.find(each => each.flag === flag.flag)?.key;
      const inLibrary = key === undefined ? '' : `${code(flag.flag.startsWith('no-') ? `${key}: false` : key)} `;
      return `| ${code(spellingOf(flag))} | ${inLibrary}| ${meaningOf(flag)} |`;
    }),
  );
  return ['| flag | library | meaning |', '| --- | --- | --- |', ...rows].join('\n');
}

const configKeys = (): string => `- \`defaults\` takes ${flagsOf(allowing('config'))}.
- An agent takes defaults for ${flagsOf(allowing('agent'))}.
- The variables are ${allowing('variable')
  .map(option => code(variableOf(option)))
  .join(', ')}.`;

export const GENERATED = {'docs/command-line.md': flagTable, 'docs/configuration.md': configKeys};

/** What the page should be. */
function filled(page: keyof typeof GENERATED): string {
  const text = readFileSync(join(ROOT, page), 'utf8');
  return text.replace(/(?<=<!-- generated -->\n).*?(?=<!-- end -->)/s, () => `\n${GENERATED[page]()}\n\n`);
}

if (process.argv[1] === import.meta.filename)
  for (const page of Object.keys(GENERATED) as (keyof typeof GENERATED)[])
    writeFileSync(join(ROOT, page), filled(page));
