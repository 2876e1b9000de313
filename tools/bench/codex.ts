// One whole call of Codex, until its process has exited. `npm run bench codex [rounds]`
import {codex} from '../../providers/codex/index.js';
import {codexBin} from '../programs.js';
import {bareCodex} from './rig/bare-codex.js';
import {race} from './rig/race.js';
import {codexSdk} from './rig/sdks.js';

const rounds = Number(process.argv[2] ?? 25);
await race({provider: codex, bin: codexBin, sdk: codexSdk, bare: bareCodex, warmUpMs: 500, rounds, standbyShare: 0.4});
