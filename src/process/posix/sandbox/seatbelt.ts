// The sandbox of macOS. It cannot replace a folder, so the temporary ones are shared, and so are the ports on loopback.

import {realpathSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {homeIn} from '../../../home.js';
import {type Rule, rulesOf, type Sandbox} from '../../sandbox.js';
import {cacheVariables} from './caches.js';

/** In a profile the last rule that matches counts. The second line shuts the ways to have the system start a program. */
const START = ['(version 1) (allow default) (deny file-write*)', '(deny lsopen appleevent-send job-creation)'];
const ONLY_LOOPBACK = [
  '(deny network*)',
  '(allow network-bind network-inbound (local ip "localhost:*"))',
  '(allow network-outbound (remote ip "localhost:*"))',
];
/** Each path is a parameter, so none is read as a part of the profile. */
const RULES: Record<Rule['access'], (path: string) => string> = {
  write: path => `(allow file-read-data file-write* ${path}) (allow network* ${path})`,
  read: path => `(allow file-read-data ${path}) (deny file-write* ${path})`,
  // Without the metadata, no path would resolve in a copy, which lies in the hidden state directory.
  none: path => `(deny file-read-data file-write* ${path}) (deny network* ${path})`,
};

export function seatbelt(program: string): Sandbox {
  return ({file, args, env}, bounds) => {
    const temporary = realpathSync(tmpdir());
    // OpenCode does not start unless it can make this file.
    const markers = (bounds.overlaid ?? []).map(folder => `${folder}/.gitignore`);
    const rules = rulesOf({...bounds, writable: ['/dev', '/private/tmp', temporary, ...markers, ...bounds.writable]});
    const profile = [
      ...START,
      ...(bounds.network ? [] : ONLY_LOOPBACK),
      ...rules.map(({access}, index) => RULES[access](`(subpath (param "P${index}"))`)),
    ];
    return {
      file: program,
      args: ['-p', profile.join('\n'), ...rules.flatMap(({path}, index) => ['-D', `P${index}=${path}`]), file, ...args],
      env: {...env, ...cacheVariables(env, homeIn(env), bounds.writable, temporary)},
    };
  };
}
