// Codex sends no item for a command that its sandbox refuses at once, nor for a script that is left running. Its raw
// events would show both, but not after a resume, and they would put every instruction and picture into the journal.
import {createReadStream} from 'node:fs';
import {stat} from 'node:fs/promises';
import {createInterface} from 'node:readline';
import {asObject, asObjects, asString, type Frame} from '../../src/provider.js';

/** What one thread did in this call, and no item showed. */
export type Unreported = {commands: {id: string; command: string; output: string}[]; scripts: string[]};

/** A resumed session's file can have any size. */
const MAX_READ_BYTES = 16 * 1024 * 1024;
const MAX_COMMANDS = 50;
const MAX_TEXT_LENGTH = 4000;

const FAILED_COMMAND = /^(?:.+\n){0,3}Process exited with code [1-9]\d*\n(?:.+\n)?Output:\n/;
const RUNNING_SCRIPT = /^Script running with cell ID (\S+)/;

/** Reads from the turn `firstTurnId` on. The file is Codex's own affair, so one that cannot be read shows nothing. */
export async function readUnreported(
  path: string,
  firstTurnId: string,
  hasItem: (callId: string) => boolean,
): Promise<Unreported> {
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
    const output = asString(record.output) || asString(asObjects(record.output)[0]?.text);
    const {cmd, cell_id: awaited} = parsed(asString(call.arguments));
    const header = FAILED_COMMAND.exec(output)?.[0];
    if (call.name === 'exec_command' && header && !hasItem(id)) {
      const command = asString(cmd).slice(0, MAX_TEXT_LENGTH);
      commands.push({id, command, output: output.slice(header.length).slice(-MAX_TEXT_LENGTH)});
    }
    const cell = RUNNING_SCRIPT.exec(output)?.[1];
    if (call.name === 'exec' && cell) scripts.set(cell, asString(call.input).slice(0, MAX_TEXT_LENGTH));
    if (call.name === 'wait' && !cell) scripts.delete(String(awaited));
  }
  return {commands: commands.slice(0, MAX_COMMANDS), scripts: [...scripts.values()]};
}

/** Tool calls and their outputs, in order. */
async function toolRecords(path: string, firstTurnId: string): Promise<Frame[]> {
  const file = await stat(path);
  if (!file.isFile()) return [];
  const start = Math.max(0, file.size - MAX_READ_BYTES);
  const records: Frame[] = [];
  let hasBegun = false;
  for await (const line of createInterface(createReadStream(path, {start, end: file.size}))) {
    hasBegun ||= line.includes(firstTurnId);
    if (!hasBegun || !line.includes('"call_id"')) continue;
    const {type, payload} = parsed(line);
    if (type === 'response_item') records.push(asObject(payload));
  }
  return records;
}

function parsed(json: string): Frame {
  try {
    return asObject(JSON.parse(json));
  } catch {
    return {};
  }
}
