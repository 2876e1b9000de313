import {join} from 'node:path';
import type {Channel, Frame} from '../../src/provider.js';
import {markOf} from '../file-marks.js';
import {foldersUpFrom} from '../paths.js';

const NAMES = ['AGENTS.md', 'AGENTS.override.md'];

/** Differs once the instructions have changed, which Codex reads only as it opens a thread. */
export function markInstructions(
  channel: Channel,
  cwd: string,
  codexHome: string,
): Promise<Frame | undefined> | undefined {
  const files = [codexHome, ...foldersUpFrom(cwd)].flatMap(folder => NAMES.map(name => join(folder, name)));
  return channel.lookUp?.(async () => ({mark: files.map(file => markOf(file).mark).join()}), 'instructions');
}
