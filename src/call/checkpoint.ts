// What a call needs to go on from here on another machine.

import {mkdir, readFile, rename, writeFile} from 'node:fs/promises';
import {basename, dirname, resolve} from 'node:path';
import type {Provider} from '../contract.js';
import type {Past} from '../outcome/facts.js';
import {pastOf} from '../outcome/past.js';
import {isInside} from '../request/folder.js';
import type {LocalCall} from './local-call.js';

/** JSON. `data` is the agent's own file in base64, and `path` starts at its folder of sessions. */
export type SavedSession = {id: string; path: string; data: string};

export type Checkpoint = {
  /** Who was at work. */
  provider: string;
  session?: SavedSession;
  /** The worktree's first commit, and all changes since. With `hasGaps`, the worktree holds more. */
  work?: {commit: string; patch: string; hasGaps: boolean};
  /** Without it, this call has not begun. A session or work is then that of the call that it resumes. */
  past?: Past;
};

/** Of a running or a settled call. Rejects if its patch cannot be taken. */
export async function checkpointOf(call: LocalCall): Promise<Checkpoint> {
  const {settling, settled} = call;
  try {
    if (!settling.isOpen) return await take(call);
  } catch (error) {
    if (!settling.isOpen) throw error;
  }
  // The call's last snapshot interrupts the taking of a patch, and must not be interrupted by it.
  await settled.opened;
  return take(call);
}

async function take(call: LocalCall): Promise<Checkpoint> {
  const {provider, log, restorer, spec} = call;
  if (restorer?.pending) return restorer.pending;
  const from = restorer?.checkpoint;
  const commit = call.copy.value?.base;
  const {transcript, hasPrompted} = log.history;
  // The files do not come along as they are, so the check runs again.
  const {check: _check, ...past} = pastOf(log.history);
  // The session first: an agent can cope with an edit that it does not remember, but not with a lost one that it does.
  const id = transcript.sessionId ?? (provider.name === from?.provider ? from.session?.id : undefined);
  const session = id === undefined ? undefined : await readSession(provider, id).catch(() => undefined);
  const changes = commit === undefined ? undefined : await call.stored.workspaces.patchSoFar(spec.id);
  return {
    provider: provider.name,
    session,
    ...((hasPrompted || from?.past) && {past}),
    ...(commit && changes && {work: {commit, ...changes}}),
  };
}

async function readSession({sessions}: Provider, id: string): Promise<SavedSession | undefined> {
  const path = await sessions?.find(id);
  if (!sessions || !path) return undefined;
  const bytes = await (sessions.read?.(path) ?? readFile(resolve(sessions.folder(), path)));
  return {id, path, data: Buffer.from(bytes).toString('base64')};
}

export async function placeSession(
  {sessions, name}: Provider,
  {id, path, data}: SavedSession,
  draftName: string,
): Promise<void> {
  if (!sessions) throw new Error(`${name} does not say where it keeps one`);
  const file = resolve(sessions.folder(), path);
  if (!isInside(sessions.folder(), file) || !basename(file).includes(id))
    throw new Error('its saved path is not that of a session');
  await mkdir(dirname(file), {recursive: true, mode: 0o700});
  // A new file, since the agent of an earlier attempt may still have the old one open.
  const draft = resolve(dirname(file), draftName);
  await writeFile(draft, data, {encoding: 'base64', mode: 0o600});
  await rename(draft, file);
}
