import {invocationOf} from '../call/invocation.js';
import type {Inspection, Provider} from '../call/seam.js';
import type {Outcome} from '../settlement/outcome.js';
import {createBridge} from './bridge.js';
import {realFolder} from './folder.js';

const CHECK_MS = 20_000;

export type AgentCheck = Inspection & {name: string; ok: boolean; path?: string; answers: boolean; fix?: string};
export type RangeCheck = {ok: boolean; evidence: string[]; fix?: string};

/** An ordinary call, whose turn is replaced by the agent's account of itself. No prompt is sent. */
export async function checkAgent(provider: Provider): Promise<AgentCheck> {
  const {name} = provider;
  const invocation = invocationOf(provider, {cwd: realFolder('.'), permissions: 'read-only'});
  if ('problem' in invocation) return {name, ok: false, answers: false, fix: invocation.problem};
  const found: Inspection & {answers: boolean} = {answers: false};
  const {error} = await runOnce({
    ...provider,
    connect(channel, setup) {
      const session = provider.connect(channel, setup);
      return {
        receive: frame => session.receive(frame),
        handshake: () => session.handshake?.(),
        leave: () => session.leave?.(),
        async start() {
          found.answers = true;
          Object.assign(found, await session.inspect?.());
          channel.report({type: 'completed'});
        },
      };
    },
  });
  if (error?.code === 'AUTH_FAILED') Object.assign(found, {answers: true, loggedIn: false});
  const fix = error?.message ?? (found.loggedIn === false ? (provider.login ?? `Log in to ${name}.`) : undefined);
  return {name, ok: fix === undefined, path: invocation.file, ...found, fix};
}

/** Leaves a real stray in a session of its own, and sees whether it is found and ended. */
export async function checkRanges(): Promise<RangeCheck> {
  const leavesStray = `
    const stray = child_process.spawn(process.execPath, ['-e', 'setTimeout(() => {}, 30000)'], {detached: true, stdio: 'ignore'});
    stray.unref();
    console.log(JSON.stringify({pid: stray.pid}));`;
  let stray: unknown;
  const {
    error,
    warnings,
    process: report,
  } = await runOnce({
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
  const missed = report.reaped.some(({pid}) => pid === stray)
    ? undefined
    : 'A stray was not found. Mount /proc, or install ps.';
  const fix = error?.message ?? missed ?? warnings[0];
  return {ok: fix === undefined, evidence: report.evidence, fix};
}

async function runOnce(provider: Provider): Promise<Outcome> {
  const bridge = createBridge({providers: [provider], stateDir: false});
  try {
    return await bridge.run({provider: provider.name, prompt: 'unsent', timeoutMs: CHECK_MS});
  } finally {
    await bridge.close();
  }
}
