import {mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {dirname, join} from 'node:path';
import fc from 'fast-check';
import {expect, test} from 'vitest';
import {cases, FUZZ_TIMEOUT} from '../fuzz/seed.js';
import {fixture} from '../rig/stand-in.js';
import {repository, treeOf, workspacesIn} from './repository.js';

// Few names, so that edits meet, and a file often takes the place of a folder.
const name = fc.constantFrom('a', 'b', 'é "c"\n');
const path = fc.array(name, {minLength: 1, maxLength: 3}).map(names => names.join('/'));
const bytes = fc
  .array(fc.constantFrom('1\n', '2\n', '3\r\n', 'é', '\xff', '\0'), {maxLength: 6})
  .map(parts => Buffer.from(parts.join(''), 'latin1'));
const edit = fc.record({path, bytes, kind: fc.constantFrom('file', 'file', 'executable', 'link', 'none')});
const edits = fc.array(edit, {maxLength: 5});

function carryOut(root: string, steps) {
  for (const {path, bytes, kind} of steps) {
    const tree = treeOf(root);
    const inTheWay = path
      .split('/')
      .map((_, index, names) => names.slice(0, index + 1).join('/'))
      .find(each => Buffer.from(`/${each}`).toString('latin1') in tree);
    rmSync(join(root, inTheWay ?? path), {recursive: true, force: true});
    if (kind === 'none') continue;
    mkdirSync(dirname(join(root, path)), {recursive: true});
    if (kind === 'link') symlinkSync(`../${bytes.length}`, join(root, path));
    else writeFileSync(join(root, path), bytes, {mode: kind === 'executable' ? 0o755 : 0o644});
  }
}

/** Git knows no empty folder. */
const filesOf = (root: string) => Object.entries(treeOf(root)).filter(([each]) => !each.endsWith('/'));

test(
  'for any starting tree and any edits, undo restores it, and apply and git apply repeat them',
  FUZZ_TIMEOUT,
  async () => {
    const {cwd, home, stateDir, sh} = repository('', ':');
    const workspaces = workspacesIn(stateDir);
    const counts = [];
    const property = fc.asyncProperty(
      edits,
      edits,
      edits,
      edits,
      fc.boolean(),
      async (committed, staged, unstaged, agents, converts) => {
        const id = String(counts.length);
        const root = join(cwd, id);
        counts.push(0);
        sh(`git init -q ${id}; git -C ${id} config core.autocrlf ${converts}`);
        for (const [steps, then] of [
          [committed, 'commit || :'],
          [staged, 'git add -A'],
          [unstaged, ':'],
        ]) {
          carryOut(root, steps);
          sh(then, root);
        }
        const before = filesOf(root);
        await workspaces.begin(id, root, false, {stage: 'agent', round: 1});
        carryOut(root, agents);
        const after = filesOf(root);
        const {changes, warnings} = await workspaces.close(id, {hasRun: true});
        counts[id] = changes.files.length;
        expect(warnings).toEqual([]);
        for (const [direction, expected] of [
          ['undo', before],
          ['apply', after],
          ['undo', before],
        ]) {
          expect(await workspaces[direction](id, '', {})).toMatchObject({ok: true, files: {length: counts[id]}});
          expect(filesOf(root)).toEqual(expected);
        }
        writeFileSync(join(home, 'patch'), (await workspaces.diff(id, '')).patch);
        if (counts[id] > 0) sh(`git -c core.autocrlf=false apply ${home}/patch`, root);
        expect(filesOf(root)).toEqual(after);
      },
    );
    await fc.assert(property, cases(40));
    expect(Math.max(...counts)).toBeGreaterThan(3);
  },
);

// Each write has lines of its own, so a line that is missing was lost.
const linePath = fc.constantFrom('a', 'b', 'dir/c', 'dir/d', '.env', 'dir/x.log');
const writes = fc.array(fc.record({path: linePath, how: fc.constantFrom('append', 'append', 'replace', 'remove')}), {
  maxLength: 4,
});
const command = fc.record({
  name: fc.constantFrom('undo', 'apply'),
  force: fc.boolean(),
  killAt: fc.option(fc.integer({min: 1, max: 14}), {freq: 3}),
});
const history = fc.record({
  isRepository: fc.boolean(),
  before: writes,
  ofAgent: writes,
  besideAgent: writes,
  duringCheck: writes,
  rounds: fc.array(fc.tuple(writes, fc.array(command, {minLength: 1, maxLength: 2})), {minLength: 1, maxLength: 2}),
});
const WRITING = 'openSync,renameSync,unlinkSync,linkSync,mkdirSync';

test(
  'whoever writes, whichever commands run at once and wherever they are killed, undo and apply lose no line',
  FUZZ_TIMEOUT,
  async () => {
    const {cwd, stateDir, sh, node} = repository('', ':');
    const workspaces = workspacesIn(stateDir);
    const seen = {calls: 0, kills: 0, lines: 0};
    // What is being deleted, or is only a job's scratch, is beyond recovery.
    const linesIn = (root: string) =>
      readdirSync(root, {withFileTypes: true})
        .filter(({name}) => !/^(?:\.git|removed-|scratch)/.test(name))
        .flatMap(entry =>
          entry.isDirectory()
            ? linesIn(join(root, entry.name))
            : (readFileSync(join(root, entry.name), 'utf8').match(/^line \d+$/gm) ?? []),
        );
    const write = (root: string, steps) => {
      for (const {path, how} of steps) {
        mkdirSync(join(root, 'dir'), {recursive: true});
        if (how === 'remove') rmSync(join(root, path), {force: true});
        else writeFileSync(join(root, path), `line ${seen.lines++}\n`, {flag: how === 'append' ? 'a' : 'w'});
      }
    };
    const property = fc.asyncProperty(
      history,
      async ({isRepository, before, ofAgent, besideAgent, duringCheck, rounds}) => {
        const id = `call-${seen.calls++}`;
        const root = join(cwd, id);
        sh(
          `mkdir ${id}; cd ${id}; printf '.env\\n*.log\\n' > .gitignore; echo 'line ${seen.lines++}' | tee a > .env; ${isRepository ? 'git init -q; commit' : ':'}`,
        );
        write(root, before);
        const atFirst = linesIn(root);
        await workspaces.begin(id, root, false, {stage: 'agent', round: 1});
        write(root, ofAgent);
        write(root, besideAgent);
        const edited = ofAgent.map(({path}) => join(root, path));
        await workspaces.endTurn(id, {tools: [], edited});
        const removedByCall = atFirst.filter(line => !linesIn(root).includes(line));
        write(root, duringCheck);
        await workspaces.close(id, {hasRun: true});
        const stored = () => linesIn(join(stateDir, 'changes'));
        expect(stored()).toEqual(expect.arrayContaining(removedByCall));

        const run = async ({name, force, killAt}) => {
          if (killAt === null) return workspaces[name](id, '', {force});
          const env = {KILL_AT: `${WRITING} ${killAt} ${tmpdir()}`};
          const {signal, stderr} = await node(
            ['--import', fixture('changes/kill-at'), fixture('changes/restores'), stateDir, name, id, String(force)],
            {env},
          );
          expect(stderr).toBe('');
          if (signal) seen.kills++;
        };
        for (const [ofUser, commands] of rounds) {
          write(root, ofUser);
          const present = linesIn(root);
          await Promise.all(commands.map(run));
          expect([...linesIn(root), ...stored()]).toEqual(expect.arrayContaining(present));
          // And the commands give it back: what an undo takes out, an apply returns, and no draft is left.
          const settled = await workspaces.apply(id, '', {});
          const whole = filesOf(root);
          if (!settled.ok || !(await workspaces.undo(id, '', {force: true})).ok) continue;
          expect(await workspaces.apply(id, '', {})).toMatchObject({ok: true});
          expect(filesOf(root)).toEqual(whole);
          expect(whole.filter(([path]) => path.includes('.subagent-bridge'))).toEqual([]);
        }
      },
    );
    await fc.assert(property, cases(12));
    expect(seen.kills).toBeGreaterThan(3);
  },
);
