import {readdirSync, readFileSync, readlinkSync} from 'node:fs';

/** Live processes that work in `home` or have it as `HOME`. It shares no code with the bridge, which it judges. */
export function processesOf(home) {
  return readdirSync('/proc')
    .filter(name => /^\d+$/.test(name))
    .flatMap(pid => {
      const read = file => readFileSync(`/proc/${pid}/${file}`, 'utf8').split('\0');
      try {
        const worksThere = `${readlinkSync(`/proc/${pid}/cwd`)}/`.startsWith(`${home}/`);
        if (!worksThere && !read('environ').includes(`HOME=${home}`)) return [];
        return [{pid: Number(pid), command: read('cmdline').join(' ').trim()}];
      } catch {
        // Gone, a zombie, or another user's.
        return [];
      }
    });
}

export function endProcessesOf(home) {
  for (const {pid} of processesOf(home)) {
    try {
      process.kill(pid, 'SIGKILL');
    } catch (error) {
      if (error.code !== 'ESRCH') throw error;
    }
  }
}
