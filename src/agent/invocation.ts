import {messageOf} from '../base/errors.js';
import type {Provider, Setup} from '../contract.js';
import {HOME_VARIABLE, hasBadHome, homeIn} from '../home.js';
import type {Invocation} from '../process/platform.js';
import {findProgram} from '../process/program.js';

/** The exact program, arguments and environment for this setup, or why there is none, with the fix. */
export function invocationOf(provider: Provider, setup: Setup): Invocation | {problem: string} {
  try {
    // A copy, since a provider may change what it is given and a `Spec` is frozen.
    const {bin, args = [], env: changes, inheritEnv = true, unwrap} = provider.command(structuredClone(setup));
    const given = {...(inheritEnv && {...process.env, PWD: setup.cwd}), ...changes};
    // The agent would take the working folder's settings for the user's own.
    const env = hasBadHome(given) ? {...given, [HOME_VARIABLE]: homeIn(given)} : given;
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
