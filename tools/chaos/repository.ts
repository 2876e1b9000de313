// The git repository of a call that edits, and whether every edit is accounted for.
import {execFileSync} from 'node:child_process';
import {cpSync, existsSync, mkdirSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import type {Outcome} from '../../src/index.js';
import {textOf} from '../machine.js';
import {quote} from './dialects.js';
import type {Repository, Trial} from './types.js';

export const DELETED = 'deleted.txt';
/** The user's uncommitted work. */
const OWN = {path: 'own.txt', text: 'Not the agent.\n'};

const repositoryIn = (folder: string): string => join(folder, 'repository');

function template(root: string): string {
  const cwd = repositoryIn(root);
  if (existsSync(cwd)) return cwd;
  mkdirSync(cwd);
  for (const name of ['tracked.txt', DELETED, OWN.path]) writeFileSync(join(cwd, name), 'Committed.\n');
  const commands = [
    ['init', '--template='],
    ['add', '.'],
    ['commit', '--message=Begin'],
  ];
  for (const args of commands) {
    const settings = ['-c', 'user.name=chaos', '-c', 'user.email=chaos@example.invalid'];
    execFileSync('git', [...settings, ...args], {cwd, env: {PATH: process.env.PATH, HOME: root}, stdio: 'ignore'});
  }
  return cwd;
}

/** Gives its path. Wherever the agent is started, it notes that as `WORK`, and keeps its account in the call's folder. */
export function makeRepository(root: string, folder: string, {first}: Repository): string {
  const cwd = repositoryIn(folder);
  cpSync(template(root), cwd, {recursive: true});
  writeFileSync(join(cwd, OWN.path), OWN.text);
  if (first) writeFileSync(join(folder, 'first.sh'), first);
  const lines = [
    `WORK=$PWD; cd ${quote(folder)}`,
    '[ -e first.sh ] && mv first.sh begun.sh && . ./begun.sh',
    '. ./agent.sh',
  ];
  writeFileSync(join(cwd, 'agent.sh'), lines.join('\n'));
  return cwd;
}

type Ending = {outcome: Outcome; isInWorktree: boolean; restore(action: 'undo' | 'apply'): Promise<string | undefined>};

/** The outcome must list each edit that an agent noted. It must also be possible to take each out of the folder, and put it in. */
export async function auditEdits(
  folder: string,
  {outcome, isInWorktree, restore}: Ending,
): Promise<Pick<Trial, 'lostEdits' | 'edits'>> {
  const cwd = repositoryIn(folder);
  const noted = (file: string): string[] => textOf(folder, file).split('\n').filter(Boolean);
  const made = noted('edits');
  const isThere = (path: string): boolean =>
    path === DELETED ? !existsSync(join(cwd, path)) : textOf(cwd, path).includes('edited');
  const listed = outcome.changes?.files.map(({path}) => path);
  const isWarnedOf = !listed && outcome.warnings.some(warning => /changes|patch|snapshot/i.test(warning));
  if (isWarnedOf && made.length > 0) console.log(`note: ${outcome.warnings.join(' ')}`);
  const lostEdits = isWarnedOf ? [] : made.filter(path => !listed?.includes(path)).map(path => `${path} is not listed`);
  if (listed?.includes(OWN.path)) lostEdits.push("the user's own edit is listed");

  if (listed && made.length > 0) {
    const refusals = [isInWorktree ? undefined : await restore('undo')];
    lostEdits.push(...made.filter(isThere).map(path => `${path} is in the folder before it is applied`));
    refusals.push(await restore('apply'));
    const missing = [...made, ...noted('earlier-edits')].filter(path => !isThere(path));
    lostEdits.push(...missing.map(path => `${path} is not applied`), ...refusals.filter(each => each !== undefined));
  }
  if (textOf(cwd, OWN.path) !== OWN.text) lostEdits.push("the user's own edit is gone");
  return {lostEdits, edits: {made: made.length, warnedOf: isWarnedOf ? made.length : 0}};
}
