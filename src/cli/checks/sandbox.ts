import {tmpdir} from 'node:os';
import {boundsOf, findSandbox} from '../../call/confinement.js';
import {createSystem} from '../../process/system.js';
import {realFolder} from '../../request/folder.js';

export type SandboxCheck = {ok: boolean; program?: string; fix?: string};

/** Starts a program in the bridge's own sandbox. */
export async function checkSandbox(): Promise<SandboxCheck> {
  const {platform} = createSystem();
  const bounds = boundsOf({cwd: realFolder(tmpdir()), permissions: 'workspace-write'}, '', undefined, platform);
  const finding = await findSandbox(bounds, platform);
  return 'problem' in finding ? {ok: false, fix: `${finding.problem}.`} : {ok: true, program: finding.name};
}
