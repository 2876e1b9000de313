// A stand-in for Codex that streams as many deltas as its prompt says, as fast as they are read.
import {serve, THREAD, TURN, turn, write} from '../../fixtures/fake-codex.mjs';

const WORD = 'word ';
const PER_WRITE = 500;
const params = {threadId: THREAD, turnId: TURN, itemId: `${TURN}-message-0`, delta: WORD};
const line = `${JSON.stringify({method: 'item/agentMessage/delta', params})}\n`;

serve(prompt => {
  const deltas = Number(prompt);
  // A full pipe then puts this process to sleep. Otherwise it would spin on a core that the host could use.
  process.stdout._handle.setBlocking(true);
  turn.stream(WORD);
  for (let left = deltas - 1; left > 0; left -= PER_WRITE) write(line.repeat(Math.min(left, PER_WRITE)));
  turn.endMessage(WORD.repeat(deltas));
  turn.complete();
});
