import {writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {expect, vi} from 'vitest';
import {agentFlags} from './command.js';
import {PATIENCE} from './processes.js';
import {site} from './site.js';
import {standIn} from './stand-in.js';
import {onTerminal} from './terminal.js';

export const WORKER = agentFlags('turn/works');
export const ASK = ['--approvals', 'ask'];
export const script = (...steps) => JSON.stringify(steps);

/** A site whose agent takes the steps of `fixtures/turn/works.mjs`. */
export function working() {
  const place = site();
  const {home, stateDir} = place;
  const bridge = standIn('turn/works', {stateDir});
  const run = (steps, ...flags) => ['run', 'codex', script(...steps), ...WORKER, ...flags];
  const start = (steps, more = {}) => bridge.start({provider: 'codex', prompt: script(...steps), cwd: home, ...more});
  return {
    ...place,
    bridge,
    run,
    start,
    /** Lets a step `['until', cue]` go on. */
    cue: join(home, 'cue'),
    go: () => writeFileSync(join(home, 'cue'), ''),
    terminal: (args, {env = {}, ...options} = {}) =>
      onTerminal(args, {cwd: home, env: {HOME: home, SUBAGENT_BRIDGE_STATE_DIR: stateDir, ...env}, ...options}),
    pending: (id, count = 1) =>
      vi.waitFor(async () => {
        const {pending} = await bridge.get(id);
        expect(pending).toHaveLength(count);
        return pending;
      }, PATIENCE),
  };
}
