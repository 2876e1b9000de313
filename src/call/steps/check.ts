import type {Step} from '../scope.js';
import {startShellCommand} from '../shell-command.js';
import {takeEarly} from './snapshot.js';

/** Once the agent has completed and is gone, runs the request's `check`. Its exit then gives the attempt's verdict. */
export const check =
  (command: string): Step =>
  async (scope, next) => {
    const {call, log} = scope;
    await next(scope.child());
    if (!log.arbiter.awaitsCheckCommand || log.arbiter.ranges.open.length > 0) return;
    scope.note({type: 'checking', command, hint: hintOn(call.redirect?.(process.env).redirected ?? [])});
    // Made only now, so that its waits end with the verdict that is still to come.
    const stage = scope.child();
    await stage.run([
      async () => {
        if (call.shared.hosted) await takeEarly(stage, call.shared.hosted.stored);
        if (!stage.decided.isOpen) await startShellCommand(stage, command, {isCheck: true});
        await stage.decided.opened;
      },
    ]);
    await stage.close();
  };

function hintOn(redirected: string[]): string | undefined {
  if (redirected.length === 0) return undefined;
  return `It ran the worktree's code, although ${redirected.join(' and ')} leads to your own folder. If it needs files that are built or installed there, make them with --prepare.`;
}
