import type {Fact} from '../outcome/facts.js';

const OF_WIRE = new Set<Fact['type']>(['ask', 'frame-in', 'frame-out', 'looked-up']);

/** A later turn of a session has no handshake of its own. Its recording gets that of the call which started the agent, unless that is pruned. */
export async function withOpenings(facts: Fact[], factsOf: (id: string) => Promise<Fact[]>): Promise<Fact[]> {
  const launch = facts.find(fact => fact.type === 'launch' && fact.startedBy !== undefined);
  if (launch?.type !== 'launch') return facts;
  const first = await factsOf(launch.startedBy ?? '');
  const start = first.findIndex(fact => fact.type === 'launch' && fact.token === launch.token);
  const setup = first.slice(0, Math.max(0, start)).findLast(fact => fact.type === 'setup')?.setup;
  if (!setup) return facts;
  const later = first.slice(start).filter(({type}) => OF_WIRE.has(type));
  const prompt = later.findIndex(fact => fact.type === 'ask' && fact.action === 'start');
  return facts.with(facts.indexOf(launch), {...launch, opening: {setup, facts: later.slice(0, prompt)}});
}
