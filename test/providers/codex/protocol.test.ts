import {execFileSync} from 'node:child_process';
import {mkdtempSync, readFileSync, rmSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {afterAll, beforeAll, expect, test} from 'vitest';
import {ERRORS} from '../../../providers/codex/failures.js';
import * as tables from '../../../providers/codex/protocol.js';
import {REQUESTS} from '../../../providers/codex/requests.js';
import {codexBin} from '../../rig/real-agents.js';

const home = mkdtempSync(join(tmpdir(), 'codex-schema-'));
afterAll(() => rmSync(home, {recursive: true}));
// The experimental schema holds the stable one.
beforeAll(() => {
  const args = ['app-server', 'generate-ts', '--experimental', '--out', join(home, 'types')];
  execFileSync(codexBin, args, {cwd: home, env: {HOME: home}, stdio: 'ignore'});
});

function membersOf(type: string, pattern: RegExp) {
  const source = readFileSync(join(home, 'types', `${type}.ts`), 'utf8').replace(/\/\*\*.*?\*\/|^import .*?$/gms, '');
  return [...source.matchAll(pattern)].map(([, name]) => name).sort();
}

const METHODS = /"method": "(.+?)"/g;
const TYPES = /"type": "(.+?)"/g;
const LITERALS = /"(\w+)"/g;

test.each([
  ['ServerNotification', METHODS, tables.NOTIFICATIONS],
  ['ServerRequest', METHODS, REQUESTS],
  ['v2/ThreadItem', TYPES, tables.ITEMS],
  ['v2/ThreadStatus', TYPES, tables.THREAD_STATUSES],
  ['v2/TurnStatus', LITERALS, tables.TURN_STATUSES],
  ['v2/CodexErrorInfo', LITERALS, ERRORS],
  ['v2/HookEventName', LITERALS, tables.HOOK_EVENTS],
  ['v2/HookRunStatus', LITERALS, tables.HOOK_STATUSES],
  ['v2/CollabAgentTool', LITERALS, tables.SUB_AGENT_TOOLS],
  ['v2/SubAgentActivityKind', LITERALS, tables.SUB_AGENT_ACTIVITIES],
  ['MessagePhase', LITERALS, tables.PHASES],
])("our table names exactly the members of the pinned Codex's %s", (type, pattern, table) => {
  expect([...table.keys()].sort()).toEqual(membersOf(type, pattern));
});
