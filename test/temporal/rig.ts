import {existsSync, readdirSync, readFileSync} from 'node:fs';
import {join} from 'node:path';
import {gunzipSync} from 'node:zlib';
import {beforeAll, expect, onTestFinished, vi} from 'vitest';
import {Fleet, type Server, startServer} from '../../tools/fleet.js';
import {processesWith} from '../../tools/machine.js';
import {removeFolder} from '../rig/folders.js';

export const PATIENCE = {timeout: 90_000, interval: 50};

/** One server for the file. Every test that takes a fleet of it also shows that nothing is left alive. */
export function withServer() {
  const shared = {server: undefined as Server};
  beforeAll(async () => {
    shared.server = await startServer();
    return () => shared.server.stop();
  });
  function fleetOf(model?) {
    const fleet = new Fleet(shared.server, model);
    onTestFinished(async () => {
      await fleet.stop();
      await vi.waitFor(() => expect(processesWith(`FLEET=${fleet.taskQueue}`)).toEqual([]), PATIENCE);
      await removeFolder(fleet.folder);
    });
    return fleet;
  }
  return Object.assign(shared, {fleetOf});
}

/** What the store holds of calls, by key. */
export function savesIn({store}) {
  const keys = existsSync(store) ? readdirSync(store).filter(key => /^call-\w+-\d+$/.test(key)) : [];
  return Object.fromEntries(keys.map(key => [key, JSON.parse(gunzipSync(readFileSync(join(store, key))))]));
}

/** Waits until the attempt has saved this text in its patch, and this in its session. */
export function untilSaved(fleet, attempt, inPatch, inSession = '') {
  return vi.waitFor(() => {
    const [, {checkpoint}] = Object.entries(savesIn(fleet)).find(([key]) => key.endsWith(`-${attempt}`));
    expect(checkpoint.work.patch).toContain(inPatch);
    expect(atob(checkpoint.session.data)).toContain(inSession);
    return checkpoint;
  }, PATIENCE);
}

export const agentsOn = ({home}) =>
  processesWith(`HOME=${home}`).filter(({command}) => /app-server|--output-format/.test(command));
