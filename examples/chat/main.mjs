import {createInterface} from 'node:readline';
import {createBridge} from 'subagent-bridge';
import {loadConfig} from 'subagent-bridge/config';
import {z} from 'zod';

const [provider = 'codex'] = process.argv.slice(2);
const notes = [];
const tools = {
  save_note: {
    description: 'Saves a note for the user.',
    input: z.object({text: z.string()}),
    run: ({text}) => `Saved as note ${notes.push(text)}.`,
  },
  list_notes: {description: 'Lists the saved notes.', input: z.object({}), run: () => notes},
};

const bridge = createBridge(await loadConfig({agents: [provider]}));
const session = bridge.session({provider, tools, timeoutMs: 120_000});
for await (const prompt of createInterface({input: process.stdin})) {
  if (prompt.trim() === '') continue;
  const {ok, text, error} = await session.run({prompt});
  console.log(ok ? text : `${error.code}: ${error.message}`);
}
await session.close();
