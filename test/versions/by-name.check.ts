import {writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {expect, test} from 'vitest';
import {quote} from '../../tools/chaos/dialects.js';
import {commandLine, scratchFolder} from '../rig/command.js';
import {setUpModel} from '../rig/real-agents.js';
import {ACP_AGENTS} from './acp-agents.js';

test.each(ACP_AGENTS)('$name $version answers by its name, with no config of the bridge', async ({name, setUp}) => {
  const {model, cwd} = await setUpModel();
  const {bin, args, env} = setUp(model);
  // As npm would install it: the program, and none of the arguments that start ACP.
  const program = [bin, ...args.filter(arg => arg.startsWith('/'))].map(quote).join(' ');
  const folder = scratchFolder();
  writeFileSync(join(folder, name), `#!/bin/sh\nexec ${program} "$@"`, {mode: 0o755});
  // The sandbox has a /tmp of its own, and shows of the real one, where the agents are installed, only what is named to it.
  const INSTALLED = [bin, ...args].findLast(word => word.startsWith('/'));
  const cli = commandLine({...env, INSTALLED, PATH: `${folder}:${env.PATH}`});
  const result = await cli(['run', name, 'SAY pong'], {cwd});
  expect(result, result.stderr).toMatchObject({stdout: 'pong', exitCode: 0});
});
