import {invalid} from '../../base/errors.js';
import type {Bridge, Outcome, Restoration} from '../../index.js';
import {blocks} from '../../outcome/findings.js';
import {reviewersIn} from '../../request/reviewers.js';
import {agentMayWrite} from '../../request/spec.js';
import {restorationText} from '../changes-text.js';
import type {OwnCalls} from './own-calls.js';
import {bytesOf, PAGE_BYTES, pageOf, shortened} from './pages.js';
import type {Terms} from './terms.js';

const WARNINGS_BYTES = 3000;

export type PatchPage = {id: string; next?: string; nextOffset?: number; warnings: string[]; patch: string};
/** With `fileCount`, the lists are shortened. */
export type Applied = Restoration & {fileCount?: number};

type Patch = {patch: string; warnings: string[]};

/** What a model may do with a conversation's changes. `folders` are the real ones that it is allowed. */
export class Patches {
  readonly #bridge: Bridge;
  readonly #own: OwnCalls;
  readonly #terms: Terms;
  /** So that a long patch is not made again for each page. */
  #beingRead: {key: string; whole: Patch} | undefined;

  constructor(bridge: Bridge, own: OwnCalls, terms: Terms) {
    this.#bridge = bridge;
    this.#own = own;
    this.#terms = terms;
  }

  async whole(id: string, folders: readonly string[]): Promise<Patch> {
    const {worktree} = await this.#own.visible(id, folders);
    const writers = await this.writersWith(id);
    const parts: Patch[] = [];
    // The newest holder of a copy has all its changes. In the user's folder each call has its own, to apply in order.
    for (const each of worktree ? writers.slice(-1) : writers)
      parts.push(await this.#bridge.patch(each, {within: folders}));
    return {
      patch: parts.map(({patch}) => patch).join(''),
      warnings: [...new Set(parts.flatMap(part => part.warnings))],
    };
  }

  async diff(id: string, offset: number, folders: readonly string[]): Promise<{text: string; page: PatchPage}> {
    const key = JSON.stringify([id, folders]);
    const whole = offset > 0 && this.#beingRead?.key === key ? this.#beingRead.whole : await this.whole(id, folders);
    const warnings = shortened(whole.warnings, WARNINGS_BYTES);
    const {content: patch, nextOffset} = pageOf(whole.patch, offset, PAGE_BYTES - bytesOf(warnings));
    this.#beingRead = nextOffset === undefined ? undefined : {key, whole};
    const next =
      nextOffset === undefined
        ? undefined
        : `The patch goes on: call subagent_diff with this id and offset ${nextOffset}.`;
    const head = [...(next ? [`next: ${next}`] : []), ...warningLines(warnings)].join('\n');
    const text = [head, whole.patch === '' ? 'The call changed no file.' : patch].filter(Boolean).join('\n\n');
    return {text, page: {id, next, nextOffset, warnings, patch}};
  }

  async apply(id: string, folders: readonly string[]): Promise<{text: string; applied: Applied}> {
    await this.#own.visible(id, folders);
    const writers = await this.writersWith(id);
    const newest = writers.at(-1) ?? id;
    for (const each of writers) {
      if (!(await this.#own.couldHaveMade(each, folders)))
        throw invalid(
          `The call ${each} was not started here, or had more rights than calls have now. The user can run "subagent-bridge apply ${newest}".`,
        );
    }
    const found = await this.#bridge.get(newest);
    const outcome = found && 'kind' in found ? found : undefined;
    const unpassed = outcome && (await this.#unpassedBy(outcome));
    if (unpassed)
      throw invalid(
        `The call ${newest} has not passed the user's ${unpassed}, so it is not applied. Have its work mended with subagent_continue.`,
      );
    if (newest !== id && !outcome?.ok)
      throw invalid(
        `The follow-up ${newest} has not finished, and its work would be applied too. Have it finished with subagent_continue, or apply that id to take all as it is.`,
      );
    const restoration = await this.#bridge.apply(newest, {within: folders});
    const {ok, files, conflicts} = restoration;
    const applied = shortened(restoration, PAGE_BYTES);
    const words = shortened(restorationText(restoration, 'Applied the changes to'), PAGE_BYTES - WARNINGS_BYTES);
    return {
      text: [words, ...warningLines(shortened(restoration.warnings, WARNINGS_BYTES))].join('\n'),
      applied: applied === restoration ? applied : {...applied, fileCount: (ok ? files : conflicts).length},
    };
  }

  /** The operator's, as they are now. */
  async #unpassedBy({id, check, review}: Outcome): Promise<'check' | 'review' | undefined> {
    const terms = this.#terms;
    if (terms.check !== undefined && !(check?.ok && check.command === terms.check)) return 'check';
    if (!terms.review?.length) return undefined;
    const asked = reviewersIn((await this.#bridge.inspect(id))?.request.review).map(({provider}) => provider);
    const hasPassed = review?.ok && !review.findings.some(finding => blocks(finding, terms.failOn));
    return hasPassed && terms.review.every(name => asked.includes(name)) ? undefined : 'review';
  }

  /** The calls of its conversation that may have changed files or still may, oldest first. Without any, the call itself. */
  async writersWith(id: string): Promise<string[]> {
    const bridge = this.#bridge;
    const writers: string[] = [];
    for (const member of (await bridge.inspect(id))?.conversation ?? []) {
      const [call, record] = await Promise.all([bridge.get(member.id), bridge.inspect(member.id)]);
      if (!call || !record) continue;
      const mayWrite = record.request.worktree || agentMayWrite(record.request);
      if ('state' in call || call.changes || (mayWrite && call.sessionId !== undefined)) writers.push(member.id);
    }
    return writers.length > 0 ? writers : [id];
  }
}

function warningLines(warnings: string[]): string[] {
  return warnings.map(warning => `warning: ${warning}`);
}
