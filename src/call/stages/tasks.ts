import type {Scope} from '../scope.js';

/** The earlier calls whose work is in this one's patch, oldest first. */
export function earlierWorkersOf({call}: Scope): string[] {
  return call.copy.value?.carries ?? call.conversation.value?.onSameTask ?? [];
}

/** What these calls were asked, each prompt once. */
export async function promptsOf({call}: Scope, ids: string[], ...more: string[]): Promise<string[]> {
  const specs = await Promise.all(ids.map(id => call.stored.store.spec(id)));
  return [...new Set([...specs.flatMap(spec => spec?.prompt ?? []), ...more])];
}
