// What a guardian runs when its host has died.
import {createSystem} from '../process/system.js';
import {cleanUpAfterHost} from '../registry/after-host.js';
import {StoredCalls} from '../registry/stored-calls.js';

const system = createSystem();
await cleanUpAfterHost(await system.platform.leftToGuardian(), system, stateDir => new StoredCalls(stateDir, system));
