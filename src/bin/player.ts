// The program behind playRecording(). It says what the recorded agent said, each frame as soon as
// the live host has sent what the recorded host had sent by then.

import type {Fact, Frame} from '../outcome/facts.js';
import {readRecording} from '../replay/recording.js';
import {refusalOf, replyIdOf, requestIdOf, stepOf, Translation} from '../replay/translation.js';
import {LineSplitter, parseFrame} from '../wire/lines.js';

const {request, facts: allFacts} = readRecording(process.argv[2] ?? '');
/** That of the last attempt, which is the one that gave the outcome. */
const launch = allFacts.findLast(fact => fact.type === 'launch');
const facts = [...(launch?.opening?.facts ?? []), ...allFacts.slice(launch ? allFacts.indexOf(launch) + 1 : 0)];
const translation = new Translation({recorded: request.setup.cwd, live: process.cwd()});
const chunks = process.stdin[Symbol.asyncIterator]();
const splitter = new LineSplitter();
const unread: string[] = [];
/** The steps that the recorded host took and the live one has yet to take. */
const ahead = facts.flatMap(fact => (fact.type === 'frame-out' ? stepOf(fact.frame) : []));
/** Requests that the live host left out. Their answers are left out too. */
const skipped = new Set<unknown>();
let early: Frame | undefined;

const write = (stream: NodeJS.WriteStream, text: string): Promise<unknown> =>
  new Promise(resolve => stream.write(text, resolve));
const say = (line: string): Promise<unknown> => write(process.stdout, `${line}\n`);

/** The host's next frame that is a step still ahead, or `undefined` once it has closed our input. */
async function hear(): Promise<Frame | undefined> {
  for (;;) {
    const line = unread.shift();
    if (line === undefined) {
      const {done, value} = await chunks.next();
      if (done) return undefined;
      unread.push(...(splitter.push(value) ?? []));
      continue;
    }
    const frame = parseFrame(line);
    if (frame && ahead.includes(stepOf(frame))) return frame;
    if (frame && requestIdOf(frame) !== undefined) await say(JSON.stringify(refusalOf(frame)));
  }
}

async function awaitStep(recorded: Frame): Promise<void> {
  early ??= await hear();
  if (!early) process.exit(0);
  ahead.shift();
  if (stepOf(early) === stepOf(recorded)) {
    translation.learn(recorded, early);
    early = undefined;
  } else if (requestIdOf(recorded) !== undefined) {
    skipped.add(requestIdOf(recorded));
  }
}

/** The recorded exit, if the agent went of its own accord. */
function ownExit(): Extract<Fact, {type: 'exit'}> | undefined {
  const end = facts.find(fact => fact.type === 'exit' || (fact.type === 'teardown' && fact.step !== 'interrupt'));
  return end?.type === 'exit' ? end : undefined;
}

process.stdout.on('error', () => process.exit(0));
let hasExited = false;
for (const fact of facts) {
  // An exit can be noted before the last frames are read, so it is acted on only after them.
  hasExited ||= fact.type === 'exit';
  if (fact.type === 'frame-out' && !hasExited) await awaitStep(fact.frame);
  if (fact.type === 'frame-in' && !skipped.has(replyIdOf(fact.frame)))
    await say(JSON.stringify(translation.of(fact.frame)));
  if (fact.type === 'noise') await say(fact.line);
  if (fact.type === 'gone' && fact.how === 'closed-output') process.stdout.end();
}
await write(process.stderr, facts.findLast(fact => fact.type === 'stderr')?.tail ?? '');

const exit = ownExit();
ahead.length = 0;
if (!exit) await hear();
if (exit?.signal) process.kill(process.pid, exit.signal);
process.exit(exit?.code ?? 0);
