/** @module-tag portable */
import {expect, test} from 'vitest';
import {parseMarkdown, pathsOf} from '../../../providers/claude-code/project/markdown.js';

test.each([
  ['paths:\n\n  - "a/**"\n\n  - b/**', ['a/**', 'b/**']],
  ['description: >\n  paths: not these\npaths:\n# The sources\n- src/**  # all', ['src/**']],
  ['paths: "a/*.{ts,tsx}, b/#1"', ['a/*.ts', 'a/*.tsx', 'b/#1']],
  ['paths: [\'a\', "b",\n  c]', ['a', 'b', 'c']],
  ['paths: **/*.ts', ['**/*.ts']],
  ['paths: *.ts, *.js # both', ['*.ts', '*.js']],
  ['paths: [*.ts, *.js]', ['*.ts', '*.js']],
  ['paths:\n  - **/*.{c,h}\n  - *.md', ['**/*.c', '**/*.h', '*.md']],
  ['paths: {src,lib}/**/*.ts', ['src/**/*.ts', 'lib/**/*.ts']],
  ['description: Use this: always\npaths: a', ['a']],
  ['paths:', []],
  ['title: No paths here', []],
])('the front matter %j gives the paths %j', async (lines, paths) => {
  const {frontMatter} = parseMarkdown(`---\n${lines}\n---\nText`.replaceAll('\n', '\r\n'));
  expect(await pathsOf(frontMatter)).toEqual(paths);
});
