// An application that makes one call through a library and prints what it learns. SIGINT cancels the call.
import type {Client} from './job.js';

const job = JSON.parse(process.argv[2] ?? '');
const report = (line: object): void => console.log(JSON.stringify(line));
const cancel = new AbortController();
process.on('SIGINT', () => cancel.abort());

// It outlives the call, as a server would, so that a library's delayed clean-up gets to run.
process.stdin.resume().on('end', () => process.exit());

const {call}: {call: Client} = await import(`./clients/${job.client}.js`);
await call(job, cancel.signal, report).then(
  () => report({ending: {ok: true}}),
  error => report({ending: {ok: false, message: error.message}}),
);
