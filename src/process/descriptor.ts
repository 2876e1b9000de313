import {type BigIntStats, fstatSync} from 'node:fs';

/** After a plain `fstat` of a pipe, Node's next import stops following links, and so fails in an installation by pnpm. */
export function statOf(descriptor: number): BigIntStats {
  return fstatSync(descriptor, {bigint: true});
}
