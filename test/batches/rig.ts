import {readFileSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {project} from '../tasks/rig.js';

/** The end of an agent's script that meets its usage limit, which resets in that many seconds. */
export const limitFor = (seconds: number) => `echo $(( $(date +%s) + ${seconds} )) >&2; exit 75`;

/** A project whose agent, unless told otherwise, runs the last line of its prompt, and notes when it works. */
export function night(options = {}, script?: string) {
  const place = project(script, options);
  const {home, cwd, play} = place;
  play({codex: `echo + >> ${home}/work; (eval "$(tail -1)"); status=$?; echo - >> ${home}/work; exit $status`});
  const config = join(home, '.config/subagent-bridge/config.json');
  return {
    ...place,
    json: async words => JSON.parse((await place.cli([...words, '--json'])).stdout),
    each: (prompts, more = {}, limits = {}) => place.bridge.each(prompts, {provider: 'codex', cwd, ...more}, limits),
    outcomes: calls => Promise.all(calls.map(call => call.outcome)),
    /** The command line of a batch with this list. */
    batch(list: string | Buffer, ...flags: string[]) {
      writeFileSync(join(home, 'list'), list);
      return ['run', 'codex', '--each', join(home, 'list'), '--cwd', cwd, ...flags];
    },
    configure(agent: string, more: object) {
      const {agents} = JSON.parse(readFileSync(config, 'utf8'));
      writeFileSync(config, JSON.stringify({agents: {...agents, [agent]: {...agents[agent], ...more}}}));
    },
    /** A script that goes on once the test has made this file. */
    gate: (name: string) => `until test -e ${home}/${name}; do sleep 0.02; done`,
    open: (name: string) => writeFileSync(join(home, name), ''),
    mostAtOnce() {
      let atWork = 0;
      return Math.max(...place.lines('work', home).map(sign => (atWork += sign === '+' ? 1 : -1)));
    },
  };
}
