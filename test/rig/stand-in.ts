import {fileURLToPath} from 'node:url';
import {onTestFinished} from 'vitest';
import {codex} from '../../providers/codex/index.js';
import {bridgeOf} from '../../src/bridge/bridge.js';
import {Host} from '../../src/bridge/host.js';
import type {createBridge} from '../../src/index.js';

export {isAlive} from '../../tools/machine.js';

/** The path of a fixture, named like `turn/answers`. */
export function fixture(name: string): string {
  return fileURLToPath(new URL(`../../fixtures/${name}.mjs`, import.meta.url));
}

/** A bridge whose `codex` is the fixture. It is closed when the test ends. */
export function standIn(name: string, {clock, table, stages, ...options} = {}) {
  const providers = [codex({bin: process.execPath, args: [fixture(name)]})];
  const bridge = bridgeOf(new Host({providers, stateDir: false, ...options}, {clock, table, stages}));
  onTestFinished(() => bridge.close());
  return bridge;
}

type Call = ReturnType<ReturnType<typeof createBridge>['start']>;
type CallEvent = Call extends AsyncIterable<infer Event> ? Event : never;

/** The call's next event of this type. Rejects if the call ends without one. */
export function nextEvent<Type extends CallEvent['type']>(call: Call, type: Type) {
  return new Promise<Extract<CallEvent, {type: Type}>>((resolve, reject) => {
    call.on('event', event => {
      if (event.type === type) resolve(event as Extract<CallEvent, {type: Type}>);
    });
    call.outcome.then(outcome => reject(new Error(`No ${type} event before ${JSON.stringify(outcome)}`)));
  });
}

/** What the outcome of a completed call matches. */
export function completed(text: string) {
  return {kind: 'result', ok: true, turn: 'completed', text, process: {range: 'empty'}};
}

/** What the outcome of a failed turn with a clean teardown matches. */
export function failed(code: string) {
  return {kind: 'result', ok: false, turn: 'failed', error: {code}, process: {range: 'empty'}};
}
