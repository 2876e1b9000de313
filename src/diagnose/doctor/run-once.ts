import {createBridge} from '../../bridge/bridge.js';
import type {Provider, Setup} from '../../contract.js';
import type {Outcome} from '../../outcome/outcome.js';

const CHECK_MS = 20_000;

export type Place = Partial<Pick<Setup, 'cwd' | 'permissions'>>;

/** A call of `doctor`, which leaves no record. */
export async function runOnce(provider: Provider, place: Place = {}): Promise<Outcome> {
  const bridge = createBridge({providers: [provider], stateDir: false});
  try {
    return await bridge.run({...place, provider: provider.name, prompt: 'unsent', timeoutMs: CHECK_MS});
  } finally {
    await bridge.close();
  }
}
