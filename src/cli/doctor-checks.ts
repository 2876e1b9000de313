import {mkdtemp, rm} from 'node:fs/promises';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {invocationOf} from '../agent/invocation.js';
import {createBridge} from '../bridge/bridge.js';
import type {Inspection, Provider, Setup} from '../contract.js';
import {createSystem} from '../process/system.js';
import {realFolder} from '../request/folder.js';
import type {Outcome} from '../settlement/outcome.js';

const CHECK_MS = 20_000;

export type AgentCheck = Inspection & {
  name: string;
  ok: boolean;
  path?: string;
  answers: boolean;
  fix?: string;
  /** What a call would warn of. */
  warnings?: string[];
};
export type RangeCheck = {ok: boolean; evidence: string[]; proves: string; fix?: string; warnings?: string[]};

type Place = Partial<Pick<Setup, 'cwd' | 'permissions'>>;
type Visit = Pick<Outcome, 'error' | 'warnings'> & {found: Inspection & {answers: boolean}};

/** No prompt is sent. */
export async function checkAgent(provider: Provider): Promise<AgentCheck> {
  const {name} = provider;
  const invocation = invocationOf(provider, {cwd: realFolder('.'), permissions: 'read-only'});
  if ('problem' in invocation) return {name, ok: false, answers: false, fix: invocation.problem};
  const {found, error, warnings} = await examine(provider);
  const login = found.loggedIn === false && (provider.login ?? `Log in to ${name}.`);
  const sandbox = found.sandbox?.works === false && (found.sandbox.problem ?? 'Its sandbox runs no command.');
  const fix = error?.message ?? ([login, sandbox].filter(Boolean).join(' ') || undefined);
  const others = warnings.filter(warning => !fix?.includes(warning));
  return {name, ok: !fix, path: invocation.file, ...found, fix, ...(others.length > 0 && {warnings: others})};
}

async function examine(provider: Provider): Promise<Visit> {
  const visit = await inspect(provider, {});
  const {found, error} = visit;
  if (error?.code === 'AUTH_FAILED') return {...visit, found: {...found, answers: true, loggedIn: false}};
  if (error?.code === 'SANDBOX_UNAVAILABLE') return {...visit, found: {answers: true, sandbox: {works: false}}};
  if (error?.reason === 'version') {
    // It may still serve `full`, and can say more of itself there.
    const atFull = await inspect(provider, {permissions: 'full'});
    return {...visit, found: {...atFull.found, isSupported: false}};
  }
  // ACP has no way to run a command without the model.
  if (error || found.sandbox || provider.protocol === 'acp') return visit;
  // Some agents have a sandbox only at this level, and it leaves files in the folder.
  const cwd = await mkdtemp(join(tmpdir(), 'subagent-bridge-doctor-'));
  try {
    const writing = await inspect(provider, {cwd, permissions: 'workspace-write'});
    const problem = writing.error?.code === 'UNSUPPORTED' ? writing.error : undefined;
    return {...visit, found: {...found, sandbox: writing.found.sandbox}, error: problem};
  } finally {
    await rm(cwd, {recursive: true, force: true, maxRetries: 3});
  }
}

/** An ordinary call, whose turn is replaced by the agent's account of itself. */
async function inspect(provider: Provider, place: Place): Promise<Visit> {
  const found: Visit['found'] = {answers: false};
  const inspecting: Provider = {
    ...provider,
    defaults: undefined,
    connect(channel, setup) {
      const session = provider.connect(channel, setup);
      return {
        receive: frame => session.receive(frame),
        handshake: () => session.handshake?.(),
        explainExit: stderr => session.explainExit?.(stderr),
        leave: () => session.leave?.(),
        afterLeaving: async () => session.afterLeaving?.(),
        async start() {
          found.answers = true;
          Object.assign(found, await session.inspect?.());
          channel.report({type: 'text', text: 'Inspected.'});
          channel.report({type: 'completed'});
        },
      };
    },
  };
  const {error, warnings} = await runOnce(inspecting, place);
  return {found, error, warnings};
}

/** Leaves a real stray in a session of its own, and sees whether it is found and ended. */
export async function checkRanges(): Promise<RangeCheck> {
  const leavesStray = `
    const stray = child_process.spawn(process.execPath, ['-e', 'setTimeout(() => {}, 30000)'], {detached: true, stdio: 'ignore', windowsHide: true});
    stray.unref();
    console.log(JSON.stringify({pid: stray.pid}));`;
  let stray: unknown;
  const {error, warnings, ...outcome} = await runOnce({
    name: 'range-check',
    supports: [],
    command: () => ({bin: process.execPath, args: ['-e', leavesStray]}),
    connect: channel => ({
      start() {},
      receive({pid}) {
        stray = pid;
        channel.report({type: 'text', text: 'A stray is left.'});
        channel.report({type: 'completed'});
      },
    }),
  });
  const {reaped, evidence} = outcome.process;
  const missed = reaped.some(({pid}) => pid === stray)
    ? undefined
    : 'A stray was not found. Mount /proc, or install ps.';
  // Calls still work where some processes are hidden.
  const {blindSpot, proves} = createSystem().platform.table;
  const fix = error?.message ?? missed ?? warnings.find(warning => warning !== blindSpot);
  return {ok: fix === undefined, evidence, proves, fix, ...(blindSpot && {warnings: [blindSpot]})};
}

async function runOnce(provider: Provider, place: Place = {}): Promise<Outcome> {
  const bridge = createBridge({providers: [provider], stateDir: false});
  try {
    return await bridge.run({...place, provider: provider.name, prompt: 'unsent', timeoutMs: CHECK_MS});
  } finally {
    await bridge.close();
  }
}
