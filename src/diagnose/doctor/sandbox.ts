import {findSandbox} from '../../call/sandbox/confinement.js';
import {createSystem} from '../../process/system.js';

/** `nests`: whether the sandboxes of Codex and Claude Code can start inside it. */
export type SandboxCheck = {ok: boolean; program?: string; nests?: boolean; fix?: string};

/** Starts a program in the bridge's own sandbox. */
export async function checkSandbox(): Promise<SandboxCheck> {
  const finding = await findSandbox(createSystem().platform, []);
  if ('problem' in finding) return {ok: false, fix: `${finding.problem}.`};
  return {ok: true, program: finding.name, nests: await finding.nests()};
}

/** What each level means on this machine, a line each. */
export function levelsUnder({ok, nests}: SandboxCheck): string[] {
  const refused = 'ACP agents are refused, and so is a check without --check-permissions full';
  const adapters =
    ok && !nests
      ? ['codex-acp and claude-agent-acp have only their own sandboxes, which cannot start inside this']
      : [];
  return [
    `read-only: ${ok ? 'an agent writes only its own state, and a check only the working folder' : refused}`,
    `workspace-write: ${ok ? "both write the working folder, but for git's and agents' settings" : 'the same'}`,
    'full: there is no sandbox',
    ...adapters,
  ];
}
