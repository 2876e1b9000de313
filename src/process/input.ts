import {type BigIntStats, fstatSync} from 'node:fs';

/** After a plain `fstat` of a pipe, Node's next import stops following links, and so fails in an installation by pnpm. */
export function statOfInput(): BigIntStats {
  return fstatSync(0, {bigint: true});
}
