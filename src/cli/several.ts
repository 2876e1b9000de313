import type {Given} from './arguments.js';
import {EXIT} from './exit-codes.js';
import type {Output} from './output.js';

/** For a command that is given several calls. Only a cancel stops it, and the first status that is not ok is its own. */
export async function oneAfterAnother(
  ids: string[],
  run: (id: string) => Promise<number>,
  flags: Given['flags'],
  out: Output,
): Promise<number> {
  const isJson = flags.json === true;
  const statuses: number[] = [];
  await out.withJsonAsArray(isJson, async () => {
    for (const id of ids) {
      if (statuses.includes(EXIT.cancelled)) break;
      statuses.push(await run(id).catch(error => out.refusal(error, isJson)));
    }
  });
  return statuses.find(status => status !== EXIT.ok) ?? EXIT.ok;
}
