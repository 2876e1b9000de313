const GENERATED = /^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[\da-f]{4}-[\da-f]{12}$/;

/** Enough of an id for a command to take. */
export function shortId(id: string): string {
  return GENERATED.test(id) ? id.slice(0, 8) : id;
}
