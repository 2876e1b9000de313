// In the user's own folder, the user and other calls write too. Nothing says who wrote a file, but the time of its last
// change says whether a tool of the agent was running.
import {join} from 'node:path';
import {shown} from './git.js';
import {byPath, type Change} from './patch.js';
import {foldersAbove, type Tree} from './tree.js';

/** An agent may report a tool only after that has begun, and a busy host hears of it later still. */
const LEAD_MS = 1000;
/** The file system's clock is coarser than ours. */
const TICK_MS = 4;

const EVIDENCE = {none: 0, nearTool: 1, duringTool: 2, named: 3};

/** The times are dates. `edited` has the absolute paths that the agent reported. After `unheardSince`, any tool may have run. */
export type AgentWork = {tools: {title: string; from: number; to: number}[]; edited: string[]; unheardSince?: number};

export function withEvidence(changes: Change[], work: AgentWork, tree: Tree, since: number): Change[] {
  const {unheardSince: from, edited} = work;
  const tools = [...work.tools, ...(from === undefined ? [] : [{title: '', from, to: Number.POSITIVE_INFINITY}])];
  const reported = new Set(edited);
  const timeOf = (path: string): number => Number(tree.look(path)?.ctimeMs);
  const evidenceOf = ({path, after}: Change): number => {
    if (reported.has(join(tree.root, shown(path)))) return EVIDENCE.named;
    // A file that was deleted, or came with its folder, has only a folder's time, which any later write there has replaced.
    const at =
      [...(after ? [path] : []), ...foldersAbove(path)].map(timeOf).find(time => time >= since - TICK_MS) ?? timeOf('');
    const begun = tools.filter(({from}) => from - LEAD_MS <= at);
    const near = begun.filter(({to}) => at <= to + TICK_MS);
    const name = shown(path.slice(path.lastIndexOf('/') + 1));
    if ((after ? near : begun).some(({title}) => title.split(/[\s/\\"'<>;|&()=]/).includes(name)))
      return EVIDENCE.named;
    if (near.some(({from}) => from - TICK_MS <= at)) return EVIDENCE.duringTool;
    // In doubt a deletion is the agent's, since nothing is lost by bringing a file back.
    return (after ? near : begun).length > 0 ? EVIDENCE.nearTool : EVIDENCE.none;
  };
  return changes.map(change => ({...change, evidence: evidenceOf(change)}));
}

/** Those that may be somebody else's. `concurrent` has the changes of each call that ran beside, or none if it still runs. */
export function ofOthers(changes: Change[], concurrent: (Change[] | undefined)[]): Change[] {
  const others = concurrent.map(each => each && byPath(each));
  // A release that weighed no evidence took every change for the agent's.
  return changes.filter(({path, evidence}) => {
    const rivals = others.map(other => (other ? (other.get(path)?.evidence ?? EVIDENCE.none) : EVIDENCE.duringTool));
    return evidence !== undefined && evidence <= Math.max(EVIDENCE.none, ...rivals);
  });
}

export function isDoubtfulDeletion({after, evidence}: Change): boolean {
  return !after && evidence === EVIDENCE.nearTool;
}
