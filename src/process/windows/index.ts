import {hostname} from 'node:os';
import type {Clock} from '../../base/clock.js';
import {Guardian} from '../guardian.js';
import {machineOf} from '../host.js';
import {depthOf, marksFor, ownDepth} from '../marks.js';
import type {Platform} from '../platform.js';
import {run, runNow} from '../run.js';
import {onIdleProcess, onStopSignal} from '../stop-signals.js';
import {hasUnreadInput, openKeyboard} from './console.js';
import {JobRange} from './job-range.js';
import {Jobs} from './jobs.js';
import {launchInJob} from './launch.js';
import {leftToGuardian, Outside} from './outside.js';
import {pipeOf, windowsFiles} from './private-files.js';
import {windowsProcesses} from './processes.js';
import {shell} from './shell.js';
import {Win32} from './win32.js';

const TIED =
  'This call was detached from inside another call. On Windows nothing can leave a range, so it ends with that call at the latest.';

export function windowsPlatform(clock: Clock): Platform {
  const win32 = new Win32();
  const jobs = new Jobs(win32);
  let around: string[] | undefined;
  const ownRanges = (): string[] => {
    around ??= jobs.around();
    return around;
  };
  const nestingDepth = (): number => ownDepth(depthOf(ownRanges()));
  const outside = new Outside(win32, nestingDepth);
  return {
    files: windowsFiles(win32),
    table: windowsProcesses(win32),
    guardian: new Guardian(() => outside.startGuardian(), clock),
    leftToGuardian: () => leftToGuardian(clock),
    // A start time is a date here, and no job outlasts a boot, so one boot need not be told from another.
    places: () => [{machine: machineOf(`windows ${hostname()}`), boot: '', pidNamespace: ''}],
    nestingDepth,
    async learnNestingDepth() {},
    ownRanges: async () => ownRanges(),
    launch: launch =>
      launchInJob(win32, jobs, {...launch, env: {...launch.env, ...marksFor(launch.token, nestingDepth())}}),
    rangeOf: known => new JobRange(known, jobs, win32),
    detach: async (program, log) => ({
      ...(await outside.detach(program, log)),
      ...(ownRanges().length > 0 && {caveat: TIED}),
    }),
    startHelper: (program, args) => outside.startHelper(program, args),
    commandFor: program => [process.execPath, program],
    privateAddress: token => ({path: pipeOf(token), remove() {}}),
    runNow,
    run: command => run(command, pid => jobs.add(command.token, pid)),
    shell,
    findSandbox: async () => ({problem: 'the bridge has none for Windows. Run it in WSL'}),
    onIdleProcess,
    onStopSignal,
    openKeyboard,
    hasUnreadInput: until => hasUnreadInput(win32, until),
  };
}
