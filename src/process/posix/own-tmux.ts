// The first `tmux` of a user starts the server that all later ones join. If that were in a range, the user's own windows would
// end with the call.
import {existsSync, mkdtempSync, rmSync} from 'node:fs';
import {connect} from 'node:net';
import {join} from 'node:path';
import type {Environment, OwnServers} from '../platform.js';
import {findProgram} from '../program.js';

/** Gives a range a tmux server of its own, unless the user has one running. */
export async function withOwnTmux(env: Environment): Promise<OwnServers | undefined> {
  if (findProgram('tmux', env.PATH).path === undefined) return undefined;
  const usual = join(env.TMUX_TMPDIR || '/tmp', `tmux-${process.getuid?.()}`, 'default');
  if (await isListening(env.TMUX?.split(',')[0] || usual)) return undefined;
  try {
    // Not the usual temporary folder, whose path may be too long for a socket.
    const folder = mkdtempSync('/tmp/subagent-bridge-tmux-');
    return {env: {TMUX_TMPDIR: folder, TMUX: undefined}, remove: () => rmSync(folder, {recursive: true, force: true})};
  } catch {
    // Then tmux cannot make its socket there either.
    return undefined;
  }
}

/** tmux leaves its socket behind when it exits. */
async function isListening(path: string): Promise<boolean> {
  if (!existsSync(path)) return false;
  const socket = connect(path);
  const answer = new Promise<boolean>(resolve => {
    socket.once('connect', () => resolve(true)).once('error', () => resolve(false));
  });
  return answer.finally(() => socket.destroy());
}
