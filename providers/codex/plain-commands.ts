// Codex asks in the same way whether or not a command would leave its sandbox. Only the model's own call tells.
import {asObjects, asString, type Frame} from '../../src/provider.js';
import {parsed, toolRecords} from './session-file.js';

const STRING = /"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`[^`\\$]*`/g;
const QUOTED_KEY = /(?<=[{,]\s*)"(\w+)"(?=\s*:)/g;
const FIELD = String.raw`(?:cmd|workdir|login|tty|yield_time_ms|max_output_tokens):(?:""|\d+|true|false)`;
const CALL = String.raw`await tools\.exec_command\(\{${FIELD}(?:,${FIELD})*,?\}\)`;
const VALUE = String.raw`(?:${CALL}|\(${CALL}\)\.\w+|\w+(?:\.\w+)?)`;
const STATEMENT = new RegExp(
  String.raw`^(?:(?:const \w+=|let \w+=)?${CALL}|text\((?:${VALUE}|JSON\.stringify\(${VALUE}\))\)|)$`,
);

/** Whether the command that Codex asks about is known to ask for no more than the sandbox gives. */
export async function isPlainCommand(path: string, itemId: string): Promise<boolean> {
  const records = await toolRecords(path, '').catch(() => []);
  const direct = records.findLast(record => record.call_id === itemId);
  if (direct) return isPlainCall(direct);
  // Nothing ties a script's command to its script, so all that may be running have to be plain.
  const scripts = scriptsAtWork(records);
  return scripts.length > 0 && scripts.every(isPlainScript);
}

function isPlainCall({type, name, arguments: input}: Frame): boolean {
  const {cmd, sandbox_permissions: wish, additional_permissions: more} = parsed(asString(input));
  const isCommand = type === 'function_call' && name === 'exec_command' && typeof cmd === 'string';
  return isCommand && (wish ?? 'use_default') === 'use_default' && !more;
}

/** Those with no output yet, and those that were ever left running. */
function scriptsAtWork(records: Frame[]): string[] {
  const open: Frame[] = [];
  const left: Frame[] = [];
  for (const record of records) {
    if (record.name === 'exec') open.push(record);
    const index = 'output' in record ? open.findIndex(script => script.call_id === record.call_id) : -1;
    const ended = index === -1 ? [] : open.splice(index, 1);
    const first = asString(record.output) || asString(asObjects(record.output)[0]?.text);
    if (first.startsWith('Script running')) left.push(...ended);
  }
  return [...left, ...open].map(({input}) => asString(input));
}

/** A script can compute any field. So only one counts that runs commands from literals, prints results, and does nothing else. */
export function isPlainScript(script: string): boolean {
  if (script.length > 32 * 1024) return false;
  const keys = new Set([...script.matchAll(QUOTED_KEY)].map(({index}) => index));
  const bare = script.replace(STRING, (text: string, at: number) => (keys.has(at) ? text.slice(1, -1) : '""'));
  const tight = bare.replace(/\s*([{,:=(])\s*/g, '$1').replace(/\s+([})])/g, '$1');
  return tight.split(/[;\n]/).every(statement => STATEMENT.test(statement.trim()));
}
