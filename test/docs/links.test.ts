/** @module-tag portable */
import {existsSync, readFileSync} from 'node:fs';
import {dirname, join} from 'node:path';
import {expect, test} from 'vitest';
import {pages, proseOf} from './pages.js';

/** As GitHub makes them. */
const anchorsOf = (page: string) =>
  [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N}_ -]/gu, '')
      .replaceAll(' ', '-'),
  );

function resolves(page: string, link: string) {
  const [path, anchor] = link.split('#');
  const target = path ? join(dirname(page), path) : page;
  return existsSync(target) && (!anchor || !target.endsWith('.md') || anchorsOf(target).includes(anchor));
}

test('every relative link leads to a file, and to a heading if it names one', () => {
  const links = pages
    .flatMap(page =>
      [
        ...proseOf(page)
          .replace(/`[^`\n]*`/g, '')
          .matchAll(/(?:\]\(|\b(?:src|href)="|^\[[^\]]+\]: )([^\s)"]+)/gm),
      ].map(([, link]) => ({
        page,
        link,
      })),
    )
    .filter(({link}) => !/^\w+:/.test(link));
  expect(links).not.toEqual([]);
  expect(links.filter(({page, link}) => !resolves(page, link))).toEqual([]);
});

test('every npm script that a page names exists', () => {
  const {scripts} = JSON.parse(readFileSync('package.json', 'utf8'));
  const named = pages.flatMap(page =>
    [...readFileSync(page, 'utf8').matchAll(/npm run ([\w:-]*\w)/g)].map(([, script]) => ({page, script})),
  );
  expect(named.filter(({script}) => !(script in scripts))).toEqual([]);
});
