// Whether a call could land at all. It is asked when the call is accepted, so that no night's work finds out at its end.
import {invalid} from '../../base/errors.js';
import type {Finished, Platform} from '../../process/platform.js';
import {findGit, outsideAnyRepository} from '../find-git.js';

/** An older one does not say when it has locked a branch. */
const OLDEST_GIT = [2, 34];

/** Gives the branch's name. Without `onto` it is the one that is checked out. */
export function branchToLandOn(cwd: string, onto: string | undefined, platform: Platform): string {
  const env = {...outsideAnyRepository(process.env), LC_ALL: 'C'};
  const git = (...args: string[]): Finished => platform.runNow({file: findGit() ?? 'git', args, env, cwd});
  const [major = 0, minor = 0] = (/\d+\.\d+/.exec(git('version').stdout.toString())?.[0] ?? '').split('.').map(Number);
  const [leastMajor = 0, leastMinor = 0] = OLDEST_GIT;
  if (major < leastMajor || (major === leastMajor && minor < leastMinor))
    throw invalid(`To land needs git ${OLDEST_GIT.join('.')} or later. Upgrade it, or use "subagent-bridge apply".`);
  if (['AUTHOR', 'COMMITTER'].some(who => git('var', `GIT_${who}_IDENT`).code !== 0))
    throw invalid('Git has no identity to commit with. Set user.name and user.email with "git config".');
  const wanted = onto === undefined ? 'HEAD' : `refs/heads/${onto.replace(/^refs\/heads\//, '')}`;
  const {code, stdout} = git('rev-parse', '--verify', '--symbolic-full-name', wanted);
  const [, branch] = (code === 0 && /^refs\/heads\/(.+)/.exec(stdout.toString())) || [];
  if (branch) return branch;
  throw invalid(
    onto === undefined
      ? `No branch with a commit is checked out in ${cwd}. Check one out, or name it with --onto (\`onto\`).`
      : `There is no branch ${onto} in ${cwd}. Make it with "git branch", or name another with --onto (\`onto\`).`,
  );
}
