import type {StoredSpec} from '../request/spec.js';

type OlderFields = {
  sequel?: StoredSpec['continuation'];
  /** Before there was `metadata`, the command and the servers had these fields of their own. */
  program?: {bin?: string; hasArgs?: boolean};
  detachedBy?: string;
  startedBy?: string;
  workOf?: {id: string; folder: string};
};

/** A stored request of any release, in today's form. */
export function upgradedSpec<Spec extends StoredSpec>(stored: Spec & OlderFields): Spec {
  const {program, detachedBy, startedBy = detachedBy, workOf, sequel, ...spec} = stored;
  const metadata = Object.entries({
    bridge_bin: program?.bin,
    bridge_hasArgs: program?.hasArgs ? 'true' : undefined,
    bridge_detachedBy: detachedBy,
    bridge_startedBy: startedBy,
    bridge_reviewOf: workOf?.id,
    bridge_reviewedFolder: workOf?.folder,
  }).filter(([, value]) => value !== undefined);
  return {
    ...spec,
    ...(sequel && {continuation: sequel}),
    ...(metadata.length > 0 && {metadata: Object.fromEntries(metadata)}),
  } as Spec;
}
