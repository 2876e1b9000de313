import {excerpt} from '../../base/text.js';
import {asData} from '../../wire/data.js';
import {sandboxOfCommand} from '../sandbox/confinement.js';
import {inScope, type Scope} from '../scope.js';
import {obstacleOf} from './check-obstacle.js';
import {endRound} from './end-round.js';
import {startShellCommand} from './shell-command.js';
import type {Stage} from './stage.js';

const ON_THE_TIP =
  " It ran on the tree that is to land: your work on the branch's newest commit, which is now in your folder, and without what you did to files that git ignores.";

/** Runs the request's `check`, once the agent has completed and is gone. */
export const check: Stage = {
  isWanted: spec => spec.check !== undefined,

  requireRunnable: scope => sandboxOfCommand(scope, 'The check'),

  async run(scope) {
    const {call, log, spec} = scope;
    const {check: command = ''} = spec;
    await inScope(
      call,
      spec,
      endRound,
      own => own.note({type: 'command', stage: 'check', command, hint: hintOn(own)}),
      own => call.snapshots?.beforeCheck(own),
      own => runToVerdict(own, command),
    );
    // Only now is all of its output there.
    const report = log.history.stage.details.check;
    const message = report && obstacleOf(report, spec);
    if (message) scope.note({type: 'obstacle', message});
  },

  feedback({stage}) {
    const {command = '', outputTail = ''} = stage.details.check ?? {};
    const place = stage.standing === 'landing' ? ON_THE_TIP : '';
    return `The check of the work on this task has failed.${place} Find the cause and mend it; the check then runs again.\n\nThe check:\n${asData(command, 'the command line')}\n\nThe end of its output:\n${asData(outputTail, 'the check')}`;
  },
};

async function runToVerdict(scope: Scope, command: string): Promise<void> {
  const sandbox = await sandboxOfCommand(scope, 'The check');
  if (!scope.decided.isOpen) await startShellCommand(scope, command, {sandbox});
  await scope.decided.opened;
}

function hintOn({call, spec}: Scope): string | undefined {
  const {redirect, lacks = []} = call.copy.value ?? {};
  const redirected = redirect?.(process.env).redirected ?? [];
  if (redirected.length > 0)
    return `It ran the worktree's code, although ${redirected.join(' and ')} leads to your own folder. If it needs files that are built or installed there, make them with --prepare.`;
  if (lacks.length === 0 || spec.prepare !== undefined) return undefined;
  return `The worktree lacks your ignored ${excerpt(lacks.join(', '))}. If the check needs that, make it with --prepare.`;
}
