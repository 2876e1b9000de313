// Codex sends no item for a command that its sandbox refuses at once, nor for a script that is left running. Its raw
// events would show both, but not after a resume, and they would put every instruction and picture into the journal.
import {createReadStream} from 'node:fs';
import {stat} from 'node:fs/promises';
import {createInterface} from 'node:readline';
import {asObject, asObjects, asString, type Frame} from '../../src/provider.js';
import {complaintsIn} from '../sandbox.js';

/** What one thread did in this call, and no item showed. */
export type Unreported = {commands: {id: string; command: string; output: string}[]; scripts: string[]};

/** A resumed session's file can have any size. */
const MAX_READ_BYTES = 16 * 1024 * 1024;
const MAX_COMMANDS = 50;
const MAX_TEXT_LENGTH = 4000;

const FAILED_COMMAND = /^(?:.+\n){0,3}Process exited with code [1-9]\d*\n(?:.+\n)?Output:\n/;
const OUTPUT_FIELD = /("output": ?"(?:[^"\\]|\\.)*")/g;
const COMMAND_FIELD = /\bcmd"?: ?("(?:[^"\\]|\\.)*")/g;
const RUNNING_SCRIPT = /^Script running with cell ID (\S+)/;

/** What the thread's items have shown. */
export type Shown = {hasItem(callId: string): boolean; hasComplaint(line: string): boolean};

/** Reads from the turn `firstTurnId` on. The file is Codex's own affair, so one that cannot be read shows nothing. */
export async function readUnreported(path: string, firstTurnId: string, shown: Shown): Promise<Unreported> {
  const commands: Unreported['commands'] = [];
  const scripts = new Map<string, string>();
  const calls = new Map<string, Frame>();
  for (const record of await toolRecords(path, firstTurnId).catch(() => [])) {
    const id = asString(record.call_id);
    const call = calls.get(id);
    if (!call) {
      calls.set(id, record);
      continue;
    }
    const parts = Array.isArray(record.output) ? asObjects(record.output).map(({text}) => text) : [record.output];
    const [first = '', ...rest] = parts.map(asString);
    const {cmd, cell_id: cell} = parsed(asString(call.arguments));
    if (call.name === 'exec_command') {
      const header = FAILED_COMMAND.exec(first)?.[0];
      if (header && !shown.hasItem(id)) commands.push({id, command: asString(cmd), output: first.slice(header.length)});
    } else if (call.name === 'exec' || call.name === 'wait') {
      const script = asString(call.input) || (scripts.get(String(cell)) ?? '');
      const runningCell = RUNNING_SCRIPT.exec(first)?.[1];
      scripts.delete(String(cell));
      if (runningCell) scripts.set(runningCell, script);
      const output = unshownComplaints([first, ...rest], shown);
      if (output && script.includes('exec_command')) commands.push({id, command: commandOf(script), output});
    }
  }
  return {
    commands: commands.slice(0, MAX_COMMANDS).map(({id, command, output}) => ({
      id,
      command: command.slice(0, MAX_TEXT_LENGTH),
      output: output.slice(-MAX_TEXT_LENGTH),
    })),
    scripts: [...scripts.values()].map(script => script.slice(0, MAX_TEXT_LENGTH)),
  };
}

/** A script prints what it likes of its commands' results. A complaint that no item had is from a command without one. */
function unshownComplaints(printed: string[], shown: Shown): string {
  const outputs = printed.flatMap(text => {
    const fields = [...text.matchAll(OUTPUT_FIELD)].map(([, field]) => asString(parsed(`{${field}}`).output));
    return fields.length > 0 ? fields : text;
  });
  const lines = complaintsIn(outputs.join('\n'));
  return lines.filter(line => !shown.hasComplaint(line)).join('\n');
}

/** The script's command, if it plainly has one, and otherwise the script. */
function commandOf(script: string): string {
  const [only, ...more] = script.matchAll(COMMAND_FIELD);
  return (more.length === 0 && asString(parsed(`{"cmd": ${only?.[1]}}`).cmd)) || script;
}

/** Tool calls and their outputs, in order, from the first line that has this id. */
export function toolRecords(path: string, firstId: string): Promise<Frame[]> {
  return recordsWith('"call_id"', path, firstId);
}

/** How many pictures the turn's prompt had for the model. Codex puts words in the place of one that it cannot decode. */
export async function countPictures(path: string, turnId: string): Promise<{count?: number}> {
  const messages = await recordsWith('"role":"user"', path, turnId).catch(() => []);
  const pictures = messages.flatMap(({content}) => asObjects(content)).filter(({type}) => type === 'input_image');
  // Of a large file only the end is read, which may lack the prompt.
  const isWhole = messages.length > 0 && (await stat(path)).size <= MAX_READ_BYTES;
  return isWhole ? {count: pictures.length} : {};
}

async function recordsWith(mark: string, path: string, firstId: string): Promise<Frame[]> {
  const file = await stat(path);
  if (!file.isFile()) return [];
  const start = Math.max(0, file.size - MAX_READ_BYTES);
  const records: Frame[] = [];
  let hasBegun = false;
  for await (const line of createInterface(createReadStream(path, {start, end: file.size}))) {
    hasBegun ||= line.includes(firstId);
    if (!hasBegun || !line.includes(mark)) continue;
    const {type, payload} = parsed(line);
    if (type === 'response_item') records.push(asObject(payload));
  }
  return records;
}

export function parsed(json: string): Frame {
  try {
    return asObject(JSON.parse(json));
  } catch {
    return {};
  }
}
