// A tiny agent with no model. It reads and writes one JSON object a line, and obeys
// "say TEXT", "hold TEXT" and "run COMMAND". It asks before every command.
import {exec} from 'node:child_process';
import {createInterface} from 'node:readline';

const emit = frame => console.log(JSON.stringify(frame));
let command;

function obey(task) {
  const [, verb, rest] = /^(\S*) ?(.*)$/s.exec(task);
  emit({event: 'accepted'});
  if (verb === 'say' || verb === 'hold') emit({event: 'words', words: rest});
  else if (verb !== 'run') emit({event: 'error', why: `I cannot "${verb}". Try say, hold or run.`});
  if (verb === 'say') emit({event: 'done'});
  if (verb !== 'run') return;
  command = rest;
  emit({event: 'may-i', command});
}

function run() {
  emit({event: 'running', job: 'job-1', command});
  exec(command, (error, output) => {
    emit({event: 'ran', job: 'job-1', ok: !error});
    emit({event: 'words', words: output});
    emit({event: 'done'});
  });
}

for await (const line of createInterface({input: process.stdin})) {
  const frame = JSON.parse(line);
  if (frame.op === 'task') obey(frame.task);
  if (frame.op === 'yes') run();
  if (frame.op === 'no') emit({event: 'done'});
  if (frame.op === 'stop') emit({event: 'error', why: 'Stopped.'});
}
process.exit();
