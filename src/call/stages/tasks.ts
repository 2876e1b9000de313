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

/** The prompt of the first of these calls that has changed something. One before it was only a question. */
export async function firstTaskOf({call}: Scope, ids: string[]): Promise<string | undefined> {
  for (const id of ids) {
    const outcome = await call.stored.outcome(id);
    if (outcome?.changes?.files.length !== 0) return (await call.stored.store.spec(id))?.prompt;
  }
  return undefined;
}
