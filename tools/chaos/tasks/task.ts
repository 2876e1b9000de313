// One task through the command, with a stand-in agent and reviewer. It is struck at random, and retried until it is ok.
import {mkdirSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {execa} from 'execa';
import type {Outcome} from '../../../src/index.js';
import type {Dice} from '../../dice.js';
import {commandOf, handleOn, processesThat, statOf, textOf} from '../../machine.js';
import {CLI, ROOT} from '../../programs.js';
import type {Project} from './project.js';

const MOST_CALLS = 8;
/** What the agent writes. Each turn makes the next of the one before. */
const VERSIONS = ['broken', 'faulty', 'good'];
const BLOWS = ['kill', 'kill with the journal', 'cancel', undefined, undefined] as const;

export type Done = {
  number: number;
  /** Of its longest call. */
  ms: number;
  endings: string[];
  outcome?: Outcome;
  /** Turns beyond those that the work needs and those that a blow may have cut off. */
  extraTurns: number;
  isInShared: boolean;
};

export async function runTask(number: number, dice: Dice, project: Project, usualMs: number): Promise<Done> {
  const folder = join(project.root, `task-${number}`);
  const versions = VERSIONS.slice(dice.pick([0, 1, 2, 2]));
  const isInShared = dice.chance(0.15);
  setUpAgents(folder, number, versions[0] ?? '', isInShared);
  const id = `task-${number}`;
  const noteTree = `(export GIT_INDEX_FILE=${folder}/index.$$; git add -A; git write-tree >> ${folder}/passed)`;
  const check = `! grep -q -e broken -e '^<<<<<<<' ${id} shared && ${noteTree}`;
  const first = ['run', 'codex', `Task ${number}`, '--id', id, '--permissions', 'workspace-write', '--land'];
  first.push('--check', check, '--check-permissions', 'full', '--review', 'reviewer');
  const options = {
    ...project.options,
    env: {...project.options.env, XDG_CONFIG_HOME: folder},
    input: '',
    reject: false,
  };

  const done: Done = {number, ms: 0, endings: [], extraTurns: -versions.length, isInShared};
  for (let calls = 0, words = first; calls < MOST_CALLS && !done.outcome?.ok; calls++) {
    const child = execa(process.execPath, [CLI, ...words, '--json'], options);
    const blow = calls < 2 ? dice.pick(BLOWS) : undefined;
    let wasStruck = false;
    const timer = setTimeout(
      () => {
        wasStruck = blow !== undefined && strike(blow, child.pid ?? 0);
      },
      dice.between(0, usualMs),
    );
    const {stdout, durationMs} = await child;
    clearTimeout(timer);
    done.ms = Math.max(done.ms, durationMs);
    if (wasStruck) done.extraTurns--;
    done.outcome = stdout.endsWith('}') ? JSON.parse(stdout) : undefined;
    const {code = 'ok', reason = ''} = done.outcome?.error ?? {};
    done.endings.push(done.outcome ? `ended: ${code} ${reason}`.trim() : `struck: ${blow}`);
    // A blow may come before the call is recorded.
    if (!done.outcome?.ok && !(await execa(process.execPath, [CLI, 'show', id], options)).failed) words = ['retry', id];
  }
  const turns = textOf(folder, 'turns.jsonl').split('\n');
  done.extraTurns += turns.filter(
    line => line.startsWith('{"role":"codex"') && !line.includes('conflicts with'),
  ).length;
  return done;
}

function strike(blow: NonNullable<(typeof BLOWS)[number]>, pid: number): boolean {
  const isJournal = (each: number): boolean => statOf(each).parent === pid && commandOf(each).includes('journal.cjs');
  const journals = blow === 'kill with the journal' ? processesThat(isJournal).map(each => handleOn(each.pid)) : [];
  const wasThere = handleOn(pid)(blow === 'cancel' ? 'SIGTERM' : 'SIGKILL');
  for (const signal of journals) signal('SIGKILL');
  return wasThere;
}

function setUpAgents(folder: string, number: number, firstVersion: string, isInShared: boolean): void {
  const file = `task-${number}`;
  const finding = {severity: 'high', path: file, line: 1, title: 'FAULT', detail: ''};
  const scripts = {
    codex: `case "$(cat)" in
      *'conflicts with'*) sed -i '/^[<=>]\\{7\\}/d' shared ;;
      *FAULT*) echo good > ${file} ;;
      *'The check of'*) echo faulty > ${file} ;;
      *) echo ${firstVersion} > ${file}; ${isInShared ? `grep -qx ${file} shared || echo ${file} >> shared` : ''} ;;
    esac`,
    reviewer: `grep -q good ${file} && echo '{"findings": []}' || echo '${JSON.stringify({findings: [finding]})}'`,
  };
  const agents: Record<string, object> = {};
  mkdirSync(join(folder, 'subagent-bridge'), {recursive: true});
  for (const [role, script] of Object.entries(scripts)) {
    agents[role] = {type: 'codex', bin: process.execPath, args: [join(ROOT, 'fixtures/tasks/agent.mjs'), folder, role]};
    writeFileSync(join(folder, `${role}.json`), JSON.stringify([script]));
  }
  writeFileSync(join(folder, 'turns.jsonl'), '');
  writeFileSync(join(folder, 'subagent-bridge/config.json'), JSON.stringify({agents}));
}
