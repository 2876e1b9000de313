// npm run chaos -- [--calls N | --tasks N | --sessions N] [--seed S] [--call NUMBER] [--only FAULT] [--parallel N] [--sabotage]

import {parseArgs} from 'node:util';
import {chaosOfCalls, type Run} from './calls.js';
import {FAULTS} from './faults/index.js';
import {chaosOfSessions} from './sessions.js';
import {chaosOfTasks} from './tasks/index.js';

function refuse(message: string): never {
  console.error(`${message} See docs/measurements.md.`);
  process.exit(2);
}

function readFlags(): Run & {tasks?: number; sessions?: number} {
  const text = {type: 'string'} as const;
  const options = {
    calls: text,
    tasks: text,
    sessions: text,
    seed: text,
    call: text,
    only: text,
    parallel: text,
    sabotage: {type: 'boolean'},
  } as const;
  const {values} = parseArgs({options});
  const whole = (name: 'calls' | 'tasks' | 'sessions' | 'call' | 'parallel', least: number): number | undefined => {
    if (values[name] === undefined) return undefined;
    if (/^\d+$/.test(values[name]) && Number(values[name]) >= least) return Number(values[name]);
    throw new Error(`--${name} takes a whole number, ${least} or more.`);
  };
  const {seed = '1', only = '', sabotage} = values;
  if (!FAULTS.some(({name}) => name.startsWith(only))) throw new Error(`No fault's name begins with "${only}".`);
  return {
    seed,
    only,
    sabotage,
    calls: whole('calls', 1) ?? 1000,
    call: whole('call', 0),
    tasks: whole('tasks', 1),
    sessions: whole('sessions', 1),
    parallel: whole('parallel', 1) ?? ((values.tasks ?? values.sessions) ? 8 : 16),
  };
}

if (process.platform !== 'linux') refuse('The checks read /proc, so they need Linux.');
const flags = await (async () => readFlags())().catch(error => refuse(error.message));
const {seed, tasks, sessions, parallel} = flags;
const isClean = await (tasks
  ? chaosOfTasks(seed, tasks, parallel)
  : sessions
    ? chaosOfSessions(seed, sessions, parallel)
    : chaosOfCalls(flags));
process.exitCode = isClean ? 0 : 1;
