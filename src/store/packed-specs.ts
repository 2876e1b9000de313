// The specs of a batch are nearly alike, so they travel as the first one and each one's differences from it.
import type {Spec} from '../request/spec.js';

/** `null` stands for a field that only the `first` has. */
export type PackedSpecs = {first: Spec | undefined; each: Record<string, unknown>[]};

export function packed(specs: Iterable<Spec>): PackedSpecs {
  const all: PackedSpecs = {first: undefined, each: []};
  for (const spec of specs) {
    const first = all.first ?? spec;
    const differences = Object.keys({...first, ...spec}).flatMap(key => {
      const [own, usual] = [Reflect.get(spec, key), Reflect.get(first, key)];
      return own === usual || JSON.stringify(own) === JSON.stringify(usual) ? [] : [[key, own ?? null]];
    });
    all.first = first;
    all.each.push(Object.fromEntries(differences));
  }
  return all;
}

export function* unpacked({first, each}: PackedSpecs): Generator<Spec> {
  for (const differences of each) {
    const spec: Record<string, unknown> = {...first, ...differences};
    for (const key in differences) spec[key] ??= undefined;
    yield spec as Spec;
  }
}
