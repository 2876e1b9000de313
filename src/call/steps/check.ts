import type {FoundSandbox} from '../../process/sandbox.js';
import {obstacleOf} from '../check-obstacle.js';
import {sandboxOfCommand} from '../confinement.js';
import type {Step} from '../scope.js';
import {startShellCommand} from '../shell-command.js';
import {takeEarly} from './snapshot.js';

/** `confirm` ends the call before any token is spent if the check needs a sandbox and has none. */
export function check(command: string): Record<'confirm' | 'run', Step> {
  let sandbox: FoundSandbox | undefined;
  return {
    async confirm(scope, next) {
      sandbox = await sandboxOfCommand(scope, 'The check');
      await next();
    },

    /** Once the agent has completed and is gone, runs the command. Its exit then gives the attempt's verdict. */
    async run(scope, next) {
      const {call, log, spec} = scope;
      await next(scope.child());
      if (!log.arbiter.awaitsCheckCommand || log.arbiter.ranges.open.length > 0) return;
      scope.note({type: 'checking', command, hint: hintOn(call.redirect?.(process.env).redirected ?? [])});
      // Made only now, so that its waits end with the verdict that is still to come.
      const stage = scope.child();
      await stage.run([
        async () => {
          if (call.shared.hosted) await takeEarly(stage, call.shared.hosted.stored);
          if (!stage.decided.isOpen) await startShellCommand(stage, command, {isCheck: true}, sandbox);
          await stage.decided.opened;
        },
      ]);
      await stage.close();
      const report = log.arbiter.outcome.check;
      const obstacle = report && obstacleOf(report, spec);
      if (obstacle) call.warn(obstacle);
    },
  };
}

function hintOn(redirected: string[]): string | undefined {
  if (redirected.length === 0) return undefined;
  return `It ran the worktree's code, although ${redirected.join(' and ')} leads to your own folder. If it needs files that are built or installed there, make them with --prepare.`;
}
