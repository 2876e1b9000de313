import {execFile} from 'node:child_process';
import type {Command, Finished} from './platform.js';

/** Not execa, which takes longer to load than a snapshot does. */
export function run({file, args, env, cwd, input, signal, maxBytes}: Command): Promise<Finished> {
  return new Promise((resolve, reject) => {
    const options = {env, cwd, signal, maxBuffer: maxBytes, encoding: 'buffer', killSignal: 'SIGKILL'} as const;
    const child = execFile(file, args, {...options, windowsHide: true}, (error, stdout, stderr) => {
      const code = error ? error.code : 0;
      if (typeof code === 'number') resolve({code, stdout, stderr: stderr.toString()});
      else reject(error);
    });
    child.stdin?.on('error', () => {}).end(input);
  });
}
