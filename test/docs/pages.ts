import {readdirSync, readFileSync} from 'node:fs';
import {join} from 'node:path';

const FENCE = /^( *)```(\w*).*\n([\s\S]*?)^\1```$/gm;

const pagesIn = (folder: string) =>
  readdirSync(folder, {recursive: true, encoding: 'utf8'})
    .filter(name => name.endsWith('.md'))
    .map(name => join(folder, name));

export const pages = ['README.md', 'CHANGELOG.md', ...pagesIn('docs'), ...pagesIn('examples')];

export const proseOf = (page: string) => readFileSync(page, 'utf8').replace(FENCE, '');

/** The fenced blocks of every page that are in one of these languages. */
export function blocksIn(...languages: string[]) {
  return pages.flatMap(page => {
    const text = readFileSync(page, 'utf8');
    return [...text.matchAll(FENCE)]
      .map(({2: language, 3: code, index}) => ({
        place: `${page}:${text.slice(0, index).split('\n').length}`,
        language,
        code,
      }))
      .filter(({language}) => languages.includes(language));
  });
}
