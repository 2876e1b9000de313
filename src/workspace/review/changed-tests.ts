// Which of the changed files decide whether a check passes. Work can turn a check green by changing those.
import {posix} from 'node:path';
import {shown} from '../git.js';
import type {Tree} from '../tree.js';

const TESTS =
  /(?:^|\/)(?:tests?|specs?|__tests__|__snapshots__|__mocks__|testdata|fixtures|e2e)\/|(?:^|[/._-])(?:tests?|specs?|conftest)[._-][^/]*$|[a-z]Tests?\.\w+$|\.snap$/;
const SETTINGS =
  /(?:^|\/)(?:package\.json|\.npmrc|(?:GNU)?[Mm]akefile|[Jj]ustfile|pyproject\.toml|(?:pytest|tox)\.ini|setup\.cfg|noxfile\.py|Cargo\.toml|pom\.xml|build\.gradle(?:\.kts)?|tsconfig[^/]*\.json|biome\.jsonc?|\.?(?:jest|vitest|mocha|ava|karma|playwright|eslint|nyc|c8)[^/]*)$|^\.(?:github\/workflows|ci|circleci)\/|^\.gitlab-ci/;
/** These name the scripts that a check such as `npm test` or `make check` runs. */
const SCRIPT_LISTS = ['package.json', 'Makefile', 'justfile'];

/** `prefix` leads to the folder in which the `check` runs. */
export function changedTests(paths: string[], check: string, prefix: string, tree: Tree): string[] {
  const lists = SCRIPT_LISTS.map(name => prefix + name).filter(path => tree.look(path)?.isFile());
  const scriptsOf = (path: string): string => {
    const [start = ''] = tree.read(path, 'file');
    return path.endsWith('.json')
      ? (/"scripts"\s*:\s*\{(?:[^"}]|"(?:\\.|[^"\\])*")*/.exec(String(start))?.[0] ?? '')
      : String(start);
  };
  const words = [check, ...lists.map(scriptsOf)].flatMap(text => text.split(/[\s"'=;&|()\\]+/));
  const named = new Set(words.map(word => posix.join(shown(prefix), word)));
  return paths.map(shown).filter(path => TESTS.test(path) || SETTINGS.test(path) || named.has(path));
}
