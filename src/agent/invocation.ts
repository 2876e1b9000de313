import type {Provider, Setup} from '../contract.js';
import type {Invocation} from '../process/platform.js';
import {findProgram} from '../process/program.js';
import {messageOf} from '../settlement/errors.js';

/** The exact program, arguments and environment for this setup, or why there is none, with the fix. */
export function invocationOf(provider: Provider, setup: Setup): Invocation | {problem: string} {
  try {
    // A copy, since a provider may change what it is given and a `Spec` is frozen.
    const {bin, args = [], env: changes, inheritEnv = true, unwrap} = provider.command(structuredClone(setup));
    const env = {...(inheritEnv && {...process.env, PWD: setup.cwd}), ...changes};
    const {path, problem} = findProgram(bin, changes?.PATH ?? process.env.PATH);
    if (path !== undefined) return {file: unwrap?.(path) ?? path, args, env};
    const install = provider.install ? ` ${provider.install}` : '';
    return {
      problem: `Cannot start ${provider.name}: ${problem}.${install} To use another program, pass --bin (\`bin\`).`,
    };
  } catch (error) {
    return {problem: `Cannot start ${provider.name}: ${messageOf(error)}`};
  }
}
