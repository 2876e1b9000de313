import {userInfo} from 'node:os';
import {isAbsolute} from 'node:path';

type Variables = Record<string, string | undefined>;

export const HOME_VARIABLE = process.platform === 'win32' ? 'USERPROFILE' : 'HOME';
/** What Unix gives an account that has no home. */
export const NO_HOME = '/nonexistent';

/** An empty or relative home would point into the working folder, which may be a stranger's. */
export function hasBadHome(variables: Variables = process.env): boolean {
  const given = variables[HOME_VARIABLE];
  return given !== undefined && !isAbsolute(given);
}

/** The home of a process that has these variables. It is always an absolute path. */
export function homeIn(variables: Variables = process.env): string {
  const given = variables[HOME_VARIABLE] ?? '';
  const home = isAbsolute(given) ? given : homeOfAccount();
  return isAbsolute(home) ? home : NO_HOME;
}

function homeOfAccount(): string {
  try {
    return userInfo().homedir;
  } catch {
    // A container may run under a number that is no account.
    return '';
  }
}

/** Does what a shell would, for a value that none has seen: `~` or `$HOME` at its start, or after a `=` or `:`, is the home. */
export function withHome(value: string): string {
  return value.replace(/(?<=^|^--?[\w-]+=|:)(?:~|\$HOME|\$\{HOME\})(?=[/\\])|^(?:~|\$HOME|\$\{HOME\})$/g, () =>
    homeIn(),
  );
}
