import {resolve} from 'node:path';
import type {Provider} from '../contract.js';
import {ownProgram} from '../own-files.js';
import {readRecording} from '../replay/recording.js';
import {type Replay, replay} from '../replay/replay.js';

/**
 * A program that speaks as the recorded agent did, on its standard input and output.
 * Give it to the provider that made the recording: `codex(playRecording(file))`.
 */
export function playRecording(file: string): {bin: string; args: string[]} {
  // A bad file is refused here, in the test's own process, rather than as an agent that exits.
  readRecording(file);
  return {bin: process.execPath, args: [ownProgram('player'), resolve(file)]};
}

/** What `subagent-bridge replay` does. `provider` replaces the built-in one that the recording names. */
export async function replayRecording(file: string, {provider}: {provider?: Provider} = {}): Promise<Replay> {
  return replay(readRecording(file), provider);
}
