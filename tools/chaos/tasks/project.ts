// The repository that all tasks land in, and its user.
import {mkdirSync} from 'node:fs';
import {join} from 'node:path';
import {setTimeout as sleep} from 'node:timers/promises';
import {execa, execaSync} from 'execa';
import type {Dice} from '../../dice.js';

export class Project {
  readonly root: string;
  readonly options: {cwd: string; env: Record<string, string>; extendEnv: false};
  commitsOfUser = 0;

  constructor(root: string) {
    this.root = root;
    const env = {PATH: process.env.PATH ?? '', HOME: root, SUBAGENT_BRIDGE_STATE_DIR: join(root, 'state')};
    this.options = {cwd: join(root, 'project'), env, extendEnv: false};
    mkdirSync(this.options.cwd);
    this.sh(`git init -q -b main; git config user.name Chaos; git config user.email chaos@example.invalid; git config gc.auto 0
      echo first > shared; echo 0 > user; echo committed > own; git add .; git commit -qm First; echo uncommitted > own`);
  }

  sh(script: string): string {
    return execaSync('sh', ['-ec', script], this.options).stdout;
  }

  /** Each commit takes the whole index, so it would show a landing that is half done. */
  async commitAsUser(dice: Dice, signal: AbortSignal): Promise<void> {
    while (await sleep(dice.between(0, 6000), true, {signal}).catch(() => false)) {
      const number = ++this.commitsOfUser;
      const script = `echo ${number} > user; git add user && git commit -qm 'User ${number}'`;
      // A landing holds git's locks for a moment.
      for (
        let tries = 0;
        tries < 600 && (await execa('sh', ['-c', script], {...this.options, reject: false})).failed;
        tries++
      )
        await sleep(50);
    }
  }
}
