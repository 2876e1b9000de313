// Whatever goes wrong in a review or a landing, nothing is left, and `retry` lands the work once.
import {expect, test} from 'vitest';
import {STAGES} from '../../src/call/stages/index.js';
import {processesIn} from '../rig/real-agents.js';
import {standIn} from '../rig/stand-in.js';
import {killedAtGit} from './kills.js';
import {project} from './rig.js';

const bug = () => {
  throw new Error('A bug');
};
const WAYS = {begins: () => bug, ends: run => scope => run(scope).then(bug)};

test.each(['review', 'rebase', 'land'].flatMap(name => Object.keys(WAYS).map(way => [name, way])))(
  'a throw as the stage %s %s is told',
  async (name, way) => {
    const stages = {...STAGES, [name]: {...STAGES[name], run: WAYS[way](STAGES[name].run)}};
    const {run, providers, stateDir, subjects, turns, home} = project(undefined, {stages});
    const outcome = await run({review: ['first'], land: true});
    expect(outcome).toMatchObject({ok: way === 'ends', text: 'Done', process: {range: 'empty'}});
    expect([outcome.error?.message, ...outcome.warnings].join()).toContain('A bug');
    expect(await (await standIn('', {providers, stateDir}).retry(outcome.id)).outcome).toMatchObject({ok: true});
    expect([subjects().length, turns('codex').length, processesIn(home)]).toEqual([2, 1, []]);
  },
);

// `test/stress/landing.check.ts` kills at every start of git.
test.each([
  ['before', 'read-tree --reset'],
  ['after', 'commit-tree'],
  ['before', 'read-tree -m'],
  ['after', 'read-tree -m'],
  ['after', 'update-ref -m'],
])('after a kill %s "git %s", retry lands the tree that passed, once', {tags: 'linux'}, async (when, command) => {
  expect(await killedAtGit({when, command})).toBe(true);
});

test("the locks of a git that was killed with its bridge do not stay in the user's way", {tags: 'linux'}, async () => {
  expect(await killedAtGit({when: 'before', command: 'read-tree -m', killsGit: true})).toBe(true);
});
