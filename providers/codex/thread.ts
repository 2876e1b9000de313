import {asObject, asObjects, asString, CLIENT_INFO, type Frame, type JsonRpc, type Setup} from '../../src/provider.js';
import {HAS_WRITER} from './failures.js';

export type Thread = {
  id: string;
  /** The file in which Codex keeps it. */
  path: string;
  isResumed: boolean;
  /** Of a fork: the file of its origin, if that had to be taken out of the archive. */
  originPath?: string;
  /** False for a thread that the user began and has not archived. */
  belongsInArchive: boolean;
  modelProvider: string;
  /** An old Codex opens a resumed thread's turn with the usage of the turn before. */
  repeatsOldUsage: boolean;
  /** After a turn in this very process: each thread's total of tokens by then. */
  earlierTotals?: Frame;
};

/** A goal has Codex start turn after turn by itself, also on a resume and before any prompt. */
const NO_GOALS = {'features.goals': false};
/** A login shell reads the system's profile, which replaces the caller's PATH. */
const CALLERS_PATH = {allow_login_shell: false};
const NO_INSTRUCTION_FILES = {project_doc_max_bytes: 0};
/** What Codex says of an archived thread depends on its version, and on what its index still holds. */
const MAY_BE_ARCHIVED = /is archived|failed to resolve rollout path|no rollout found/;

/** Starts, resumes or forks the call's thread. `limits` holds it to the level. */
export async function openThread(
  rpc: JsonRpc,
  setup: Setup,
  limits: Frame,
  {isOld, isArchived}: {isOld: boolean; isArchived: boolean},
): Promise<Thread> {
  const {model, instructions, systemPrompt, resume, fork} = setup;
  const isResumed = resume !== undefined;
  const config = {
    ...asObject(limits.config),
    ...NO_GOALS,
    ...CALLERS_PATH,
    ...(setup.skipInstructionFiles && NO_INSTRUCTION_FILES),
  };
  const settings = {model, baseInstructions: systemPrompt, developerInstructions: instructions, ...limits, config};
  // Without these, the thread would go on working, and writing, in its old folder.
  const ofEarlier = {
    ...settings,
    cwd: setup.cwd,
    runtimeWorkspaceRoots: [setup.cwd],
    threadId: resume,
    excludeTurns: true,
  };
  const {thread, unarchived} = await (isResumed
    ? reopenThread(rpc, fork ? 'thread/fork' : 'thread/resume', ofEarlier, isArchived)
    : startThread(rpc, settings));
  const {id, path, originator, modelProvider} = asObject(thread);
  if (!asString(id)) throw new Error('Codex started a thread without an id. Is this program `codex`?');
  if (isResumed && instructions) {
    // Codex does not show such a thread its new `developerInstructions`.
    const message = {type: 'message', role: 'developer', content: [{type: 'input_text', text: instructions}]};
    await rpc.request('thread/inject_items', {threadId: id, items: [message]});
  }
  return {
    id: asString(id),
    path: asString(path),
    isResumed,
    originPath: (fork && asString(asObject(unarchived).path)) || undefined,
    belongsInArchive: !isResumed || fork === true || unarchived !== undefined || originator === CLIENT_INFO.name,
    modelProvider: asString(modelProvider),
    repeatsOldUsage: isOld && isResumed,
  };
}

/** The turn as the thread's history has it. */
export async function readTurn(rpc: JsonRpc, threadId: string, turnId: string): Promise<Frame | undefined> {
  const turns = await rpc.request('thread/read', {threadId, includeTurns: true}).then(
    ({thread}) => asObject(thread).turns,
    // A session that began outside the bridge may have a paged history.
    async () => (await rpc.request('thread/turns/list', {threadId, limit: 1, itemsView: 'full'})).data,
  );
  return asObjects(turns).find(({id}) => id === turnId);
}

function startThread(rpc: JsonRpc, settings: Frame): Promise<Frame> {
  // No `cwd`: Codex would mark that folder as trusted in the user's config.toml. It takes its process's folder.
  const params = {...settings, ephemeral: false};
  // The default history also copies each item into SQLite, which slows every turn. The plain one is experimental to ask for.
  const plain = rpc.request('thread/start', {...params, historyMode: 'legacy'});
  return plain.catch(() => rpc.request('thread/start', params));
}

/** Gives, as `unarchived`, the thread that was taken out of the archive for this. */
async function reopenThread(rpc: JsonRpc, method: string, params: Frame, isArchived: boolean): Promise<Frame> {
  const reopen = (): Promise<Frame> => rpc.request(method, params);
  const unarchive = async (): Promise<Frame> =>
    asObject((await rpc.request('thread/unarchive', {threadId: params.threadId})).thread);
  // Codex takes as long to refuse an archived thread as to open it.
  const unarchived = isArchived ? await unarchive().catch(() => undefined) : undefined;
  const reopened = await reopen().catch(async (refusal: Error) => {
    if (!MAY_BE_ARCHIVED.test(refusal.message)) throw refusal;
    // It is out of the archive, so asking for that again could only fail.
    if (unarchived) return reopen();
    const found = await unarchive().catch((error: Error) => {
      if (HAS_WRITER.test(error.message)) throw error;
      // Its file was there a moment ago, so the refusal alone would mislead.
      if (isArchived) refusal.message += `. Its file is in Codex's archive (${error.message}), so try again`;
      throw refusal;
    });
    return {...(await reopen()), unarchived: found};
  });
  return {unarchived, ...reopened};
}
