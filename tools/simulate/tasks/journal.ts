// What the calls of one task ask of a journal, in memory and with no SQL.
import type {Fact} from '../../../src/outcome/facts.js';
import type {Outcome} from '../../../src/outcome/outcome.js';
import type {System} from '../../../src/process/system.js';
import type {StoredCalls} from '../../../src/registry/stored-calls.js';
import type {Spec} from '../../../src/request/spec.js';
import type {Entry} from '../../../src/store/entry.js';
import type {Closing} from '../../../src/store/store.js';

export type Row = {entry: Entry; spec: Spec; facts: Fact[]; outcome?: Outcome};

/** `workspaces` has the methods of that class, each giving a promise. */
export function journalOf(rows: Row[], system: System, workspaces: object): StoredCalls {
  const rowOf = (id: string): Row => rows[Number(id)] as Row;
  const store = {
    spec: async (id: string) => rowOf(id).spec,
    entry: async (id: string) => rowOf(id).entry,
    keptAgents: async () => [],
    conversation: async () => rows.map(({entry}) => entry),
    survivors: async () => [],
    sendOrder: async () => undefined,
    removeSocket: async () => {},
    async settle({id}: Entry, {rows: added, outcome}: Closing) {
      rowOf(id).facts.push(...added.flatMap(row => JSON.parse(row.toString())));
      rowOf(id).outcome = outcome;
      return 'stored';
    },
  };
  return {
    ...{system, store, workspaces, lastingWorkspaces: workspaces},
    waiting: () => store,
    outcome: async (id: string) => rowOf(id).outcome,
    facts: async (id: string) => ({facts: rowOf(id).facts}),
    pages: (id: string) => [{facts: rowOf(id).facts}],
  } as unknown as StoredCalls;
}
