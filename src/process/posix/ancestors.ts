import type {ProcessTable} from '../table.js';
import {shown} from './procfs.js';

/** The environments that this process's ancestors were started with. It is empty without procfs. */
export function environmentsOfAncestors(): string[] {
  const environments = new Map<number, string>();
  for (let pid = process.ppid; pid > 0 && !environments.has(pid); pid = parentOf(pid)) {
    environments.set(pid, shown(`/proc/${pid}/environ`));
  }
  return [...environments.values()];
}

/** The range tokens that this process's ancestors carry. It works on every system, but reads the whole table. */
export async function marksOfAncestors(table: ProcessTable): Promise<string[]> {
  const {rows} = await table.read(await table.list(), {since: 0, tokens: new Set()});
  const unvisited = new Map(rows.map(row => [row.pid, row]));
  const marks: string[] = [];
  for (let row = unvisited.get(process.ppid); row; row = unvisited.get(row.parent)) {
    unvisited.delete(row.pid);
    marks.push(...row.marks);
  }
  return marks;
}

function parentOf(pid: number): number {
  return Number(/^PPid:\s*(\d+)/m.exec(shown(`/proc/${pid}/status`))?.[1] ?? 0);
}
