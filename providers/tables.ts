/** What a table says of a name from an agent, whose later versions may have more names. */
export function entryOf<Entry>(table: Record<string, Entry>, name: unknown): Entry | undefined {
  return typeof name === 'string' && Object.hasOwn(table, name) ? table[name] : undefined;
}
