import {asObject, asString, type Channel, type Frame, type JsonRpc, type Setup} from '../../src/provider.js';
import {unanswered} from './notices.js';
import {isPlainCommand} from './plain-commands.js';
import {type Host, isRetry, REQUESTS} from './requests.js';
import {findStartError} from './sandbox-trial.js';
import type {Servers} from './servers.js';
import type {Thread} from './thread.js';
import type {Tools} from './tools.js';

/** Puts Codex's requests to the call. */
export class Approvals {
  readonly #channel: Channel;
  readonly #rpc: JsonRpc;
  readonly #setup: Setup;
  readonly #servers: Servers;
  #open: {root: Thread; tools: Tools; hookFiles: string[]} | undefined;
  #lastLookUp: Promise<unknown> = Promise.resolve();

  constructor(channel: Channel, rpc: JsonRpc, setup: Setup, servers: Servers) {
    this.#servers = servers;
    this.#channel = channel;
    this.#rpc = rpc;
    this.#setup = setup;
  }

  /** `hookFiles` hold the hooks that would have answered in the host's place. */
  opened(root: Thread, tools: Tools, hookFiles = this.#open?.hookFiles ?? []): void {
    this.#open = {root, tools, hookFiles};
  }

  /** `sandboxProblem`: why Codex expects its sandbox to fail, if it does. */
  answer(method: string, params: Frame, sandboxProblem: string | undefined): Frame | Promise<Frame> | undefined {
    const [threadId, itemId] = [asString(params.threadId), asString(params.itemId)];
    const tools = this.#open?.tools;
    const host: Host = {
      setup: this.#setup,
      serverName: this.#servers.nameOf(asString(params.serverName)),
      item: tools?.find(threadId, itemId),
      isSandboxed: () => this.#isSandboxed(threadId, itemId),
      leftSandbox: () => tools?.allowed(threadId, itemId),
      leaveUnanswered: (asker, question) => this.#channel.report(unanswered(asker, question)),
      approve: async (request, grounds) => {
        const trial = isRetry(params) && this.#checkSandbox(sandboxProblem);
        const isAllowed = await this.#channel.approve({...request, input: params}, grounds);
        await trial;
        if (!isAllowed) this.#warnOfHooks();
        return isAllowed;
      },
    };
    return REQUESTS.get(method)?.(params, host);
  }

  /**
   * A patch is applied in the sandbox too, and Codex asks to go round one that failed without saying why. Its forecast covers
   * only some faults of the system's bubblewrap, and none of its own.
   */
  async #checkSandbox(expected: string | undefined): Promise<void> {
    const cause = expected ?? (await findStartError(this.#rpc));
    if (cause) this.#open?.tools.sandbox?.couldNotStart(cause);
  }

  /** Only the session file shows the model's call. One at a time, since a replay hands findings back in their order. */
  #isSandboxed(threadId: string, itemId: string): Promise<boolean> {
    const look = async (): Promise<boolean> => {
      const root = this.#open?.root;
      const thread = threadId === root?.id ? root : (await this.#rpc.request('thread/read', {threadId})).thread;
      const path = asString(asObject(thread).path);
      const found = await this.#channel.lookUp?.(async () => ({isPlain: await isPlainCommand(path, itemId)}));
      return found?.isPlain === true;
    };
    const answer = this.#lastLookUp.then(look).catch(() => false);
    this.#lastLookUp = answer;
    return answer;
  }

  #warnOfHooks(): void {
    for (const file of this.#open?.hookFiles.splice(0) ?? []) {
      const message = `The PermissionRequest hook in ${file} is off under ${this.#setup.permissions}, so it approved nothing. Pass the grant that the denial names.`;
      this.#channel.report({type: 'warning', message});
    }
  }
}
