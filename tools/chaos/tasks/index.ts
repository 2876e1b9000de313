// `npm run chaos -- --tasks N`: whole tasks land on one branch, several at once, while the user commits to it.
import {mkdtempSync, realpathSync, rmSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {diceFor} from '../../dice.js';
import {audit} from './audit.js';
import {Project} from './project.js';
import {type Done, runTask} from './task.js';

/** Says whether nothing was found. */
export async function chaosOfTasks(seed: string, count: number, parallel: number): Promise<boolean> {
  const startedAt = Date.now();
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'chaos-')));
  const project = new Project(root);
  const queue = Array.from({length: count}, (_, number) => number);
  const done: Done[] = [];
  const over = new AbortController();
  const committing = project.commitAsUser(diceFor(`${seed}/user`), over.signal);

  async function work(): Promise<void> {
    for (let number = queue.shift(); number !== undefined; number = queue.shift()) {
      // A blow should fall anywhere in a task, however long those take on this machine.
      const usualMs = done.length === 0 ? 3000 : done.reduce((sum, {ms}) => sum + ms, 0) / done.length;
      done.push(await runTask(number, diceFor(`${seed}/task ${number}`), project, usualMs));
      if (done.length % 50 === 0)
        console.error(`${done.length} tasks, ${Math.round((Date.now() - startedAt) / 1000)} s`);
    }
  }
  await Promise.all(Array.from({length: parallel}, work)).finally(() => over.abort());
  await committing;

  const findings = await audit(project, done);
  const counts: Record<string, number> = {"the user's commits": project.commitsOfUser};
  for (const what of done.flatMap(({endings}) => endings).sort()) counts[what] = (counts[what] ?? 0) + 1;
  console.table(counts);
  for (const finding of findings) console.log(`FAILED ${finding}`);
  const seconds = Math.round((Date.now() - startedAt) / 1000);
  console.log(`${count} tasks, seed ${seed}, ${seconds} s, ${findings.length} findings`);
  if (findings.length === 0) rmSync(root, {recursive: true, force: true});
  else console.log(`The repository and the journal are in ${root}.`);
  return findings.length === 0;
}
