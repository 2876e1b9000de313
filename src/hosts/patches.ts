import type {Bridge} from '../bridge/api.js';
import {CallFiles} from '../remote/call-files.js';
import {isInside} from '../request/folder.js';
import type {CallRequest} from '../request/request.js';
import {invalid} from '../settlement/errors.js';
import type {Restoration} from '../settlement/outcome.js';
import {restorationText} from './changes-text.js';
import type {OwnCalls} from './own-calls.js';

/** Clients refuse a much longer result, or cut it without a word. */
const PAGE_LENGTH = 60_000;

export const DIFF_TOOL = {
  name: 'subagent_diff',
  description: 'Returns the patch of the files that a finished subagent call changed.',
  properties: {
    id: {type: 'string', description: 'The id of the call, from an earlier result.'},
    offset: {type: 'integer', minimum: 0, description: 'Where to go on in a long patch.'},
  },
} as const;

export const APPLY_TOOL = {
  name: 'subagent_apply',
  description:
    "Puts the changes of a call that worked in a worktree into the user's folder: all of them, or on a conflict none.",
  properties: {id: DIFF_TOOL.properties.id},
} as const;

export type Page = {patch: string; nextOffset?: number; warnings: string[]};

/** What a model may do with calls' changes. `folders` are the real ones that it is allowed. */
export class Patches {
  readonly #bridge: Bridge;
  readonly #own: OwnCalls;
  readonly #check: string | undefined;

  /** `check` is the operator's. */
  constructor(bridge: Bridge, own: OwnCalls, check: string | undefined) {
    this.#bridge = bridge;
    this.#own = own;
    this.#check = check;
  }

  /** For a call that the host starts. */
  checkFor({permissions = 'read-only', allow, approvals}: Partial<CallRequest>): string | undefined {
    return permissions !== 'read-only' || allow || approvals === 'ask' ? this.#check : undefined;
  }

  async diff(id: string, offset: number, folders: readonly string[]): Promise<{text: string; page: Page}> {
    const calls = this.#bridge.internal.stored();
    const cwd = (await calls.store.entry(id))?.heading.cwd;
    if (cwd === undefined || !folders.some(folder => isInside(folder, cwd)))
      throw invalid(`There is no call "${id}" in the allowed folders. Pass the id that a subagent tool gave.`);
    const {patch: whole, warnings} = await new CallFiles(calls, id).diff({within: folders});
    const limit = offset + PAGE_LENGTH;
    const lineEnd = whole.lastIndexOf('\n', limit) + 1;
    const nextOffset = limit >= whole.length ? undefined : lineEnd > offset ? lineEnd : limit;
    const patch = whole.slice(offset, nextOffset);
    const more = nextOffset === undefined ? [] : [`The patch goes on. Ask again with the offset ${nextOffset}.`];
    const text = [whole === '' ? 'The call changed no file.' : patch, ...more, ...warningLines(warnings)].join('\n');
    return {text, page: {patch, nextOffset, warnings}};
  }

  async apply(id: string, folders: readonly string[]): Promise<{text: string; restoration: Restoration}> {
    if (!(await this.#own.has(id, folders)))
      throw invalid(
        `The call ${id} was not started here, or not since the last restart. The user can run "subagent-bridge apply ${id}".`,
      );
    const calls = this.#bridge.internal.stored();
    const outcome = await calls.outcome(id);
    if (this.#check !== undefined && outcome && !outcome.check?.ok)
      throw invalid(
        `The call ${id} has not passed the user's check, so it is not applied. Have an agent mend its work.`,
      );
    const restoration = await new CallFiles(calls, id).apply({within: folders});
    const text = [restorationText(restoration, 'Applied the changes to'), ...warningLines(restoration.warnings)].join(
      '\n',
    );
    return {text, restoration};
  }
}

function warningLines(warnings: string[]): string[] {
  return warnings.map(warning => `warning: ${warning}`);
}
