import {excerpt, TextBuffer} from '../base/text.js';
import type {Fact, Tool} from './facts.js';
import type {Changes, Denial, FileChange, OutcomeDetails} from './outcome.js';
import type {Share} from './spending.js';
import {COMMANDS, STATES} from './stages.js';

const MAX_WARNINGS = 100;
const MAX_TITLE_LENGTH = 2000;
const MAX_RECENT_TOOLS = 20;

/** What the agent said and did in one attempt, on top of the earlier ones. It only gathers, and decides nothing. */
export class Transcript {
  sessionId: string | undefined;
  /** In any attempt. */
  hasRunTool: boolean;
  /** Of each attempt, this one last. Those on other machines count as one. */
  readonly shares: Share[];
  /** The last few, of any attempt. One that was cut off has no `ok`. */
  readonly recentTools: (Tool & {ok?: boolean})[];
  readonly openTools = new Map<string, Tool>();
  /** When each tool of any attempt ran, counted as a fact's `at` is. */
  readonly toolRuns: {title: string; kind: Tool['kind']; from: number; to?: number}[];
  /** Known only from the last snapshot. */
  filesOfLastRound: FileChange[] | undefined;
  readonly #openRuns = new Map<string, {to?: number}>();
  #doing: string;
  #paidBy: string | undefined;
  readonly #streamed = new TextBuffer();
  #answer: TextBuffer | undefined;
  #answerIsFinal = false;
  #endsWithTool = false;
  readonly #share: Share = {usage: undefined, hasWorked: false};
  #earlierText: TextBuffer | undefined;
  /** These are the whole call's. */
  readonly #lists: {
    changedFiles: Set<string>;
    denials: Denial[];
    warnings: Set<string>;
    sawNoise: boolean;
    changes?: Changes;
  };

  constructor(earlier?: Transcript) {
    this.sessionId = earlier?.sessionId;
    this.hasRunTool = earlier?.hasRunTool ?? false;
    this.#doing = earlier ? 'it was waiting to retry' : 'it had not been started';
    this.shares = [...(earlier?.shares ?? []), this.#share];
    this.toolRuns = earlier?.toolRuns ?? [];
    this.recentTools = earlier?.recentTools ?? [];
    this.#earlierText = earlier ? earlier.#text : undefined;
    this.#lists = earlier
      ? earlier.#lists
      : {changedFiles: new Set(), denials: [], warnings: new Set(), sawNoise: false};
  }

  add(fact: Fact): void {
    this.#doing = doingAfter(fact) ?? this.#doing;
    switch (fact.type) {
      case 'text':
        this.#streamed.append(fact.text);
        this.#endsWithTool &&= !/\S/.test(fact.text);
        this.#share.hasWorked = true;
        break;
      case 'answer':
        if (!this.#answerIsFinal || fact.text.startsWith(String(this.#answer)))
          this.#answer = new TextBuffer(fact.text);
        break;
      case 'completed':
        this.#share.hasWorked = true;
        this.#answerIsFinal ||= !fact.provisional && this.#answer !== undefined;
        break;
      case 'tool-start':
        this.#toolStarted({id: fact.id, kind: fact.kind, title: fact.title});
        this.toolRuns.push({title: fact.title.slice(0, MAX_TITLE_LENGTH), kind: fact.kind, from: fact.at});
        this.#openRuns.set(fact.id, this.toolRuns.at(-1) ?? {});
        break;
      case 'tool-end':
        Object.assign(this.openTools.get(fact.id) ?? {}, {ok: fact.ok});
        this.openTools.delete(fact.id);
        Object.assign(this.#openRuns.get(fact.id) ?? {}, {to: fact.at});
        this.#openRuns.delete(fact.id);
        break;
      case 'moved':
        this.#earlierText = new TextBuffer(fact.text);
        this.recentTools.push(...fact.tools.map(tool => ({...tool})));
        this.hasRunTool = fact.tools.length > 0;
        this.sessionId = fact.sessionId;
        this.shares.unshift({usage: fact.usage, hasWorked: false});
        break;
      case 'session':
        this.sessionId = fact.sessionId;
        break;
      case 'usage':
        this.#share.usage = fact.usage;
        break;
      case 'payer':
        this.#paidBy = fact.paidBy;
        break;
      case 'changed':
        for (const path of fact.paths) this.#lists.changedFiles.add(path);
        break;
      case 'changes':
        this.filesOfLastRound = fact.ofLastRound ?? fact.files;
        this.#lists.changes = {
          files: fact.files,
          ...(fact.ignored && {ignored: fact.ignored}),
          ...(fact.worktree !== undefined && {worktree: fact.worktree}),
        };
        for (const {path} of fact.files) this.#lists.changedFiles.add(joined(fact.root, path));
        break;
      case 'stage':
        this.openTools.clear();
        break;
      case 'denial':
      case 'approval-answered':
        if (fact.type === 'denial' || !(fact.allowed || fact.isWithdrawn))
          this.#lists.denials.push({tool: fact.tool, detail: fact.detail, ...(fact.grant && {grant: fact.grant})});
        break;
      case 'noise':
        if (!this.#lists.sawNoise) this.warn(`The agent wrote lines that are not frames, first: ${excerpt(fact.line)}`);
        this.#lists.sawNoise = true;
        break;
      case 'host-lost':
        this.warn('The host was lost, and another process settled the call.');
        break;
      case 'warning':
      case 'caveat':
      case 'obstacle':
        this.warn(fact.message);
        break;
    }
  }

  #toolStarted(tool: Tool): void {
    this.hasRunTool = true;
    this.#endsWithTool = true;
    this.#share.hasWorked = true;
    this.openTools.set(tool.id, tool);
    if (this.recentTools.push(tool) > MAX_RECENT_TOOLS) this.recentTools.shift();
  }

  warn(message: string): void {
    if (this.#lists.warnings.size < MAX_WARNINGS) this.#lists.warnings.add(message);
  }

  /** Whether the agent has said nothing and used no tool, in any attempt. */
  get isBlank(): boolean {
    return !this.hasRunTool && this.#lists.denials.length === 0 && !/\S/.test(this.#text.toString());
  }

  /** Whether the agent has said nothing since its last tool, and has marked no earlier words as its answer. */
  get lacksAnswer(): boolean {
    return this.#endsWithTool && !/\S/.test(this.#answer?.toString() ?? '');
  }

  /** What the agent was last doing, as a clause. */
  get doing(): string {
    const tool = [...this.openTools.values()].at(-1);
    return tool ? `it was running ${excerpt(tool.title)}` : this.#doing;
  }

  /** An attempt that says nothing does not wipe out what an earlier one said. */
  get #text(): TextBuffer {
    const text = this.#answer ?? this.#streamed;
    return text.toString() === '' ? (this.#earlierText ?? text) : text;
  }

  get changedFiles(): string[] {
    return [...this.#lists.changedFiles];
  }

  get details(): Omit<OutcomeDetails, 'id' | 'provider' | 'timings'> {
    const text = this.#text;
    // A provider gathers its answer up to the same limit, so that one may have been cut before it came here.
    const isCut = text.cut || (text.isFull && this.#streamed.cut);
    return {
      text: text.toString(),
      ...(this.sessionId !== undefined && {sessionId: this.sessionId}),
      ...(this.#paidBy !== undefined && {paidBy: this.#paidBy}),
      changedFiles: this.changedFiles,
      ...(this.#lists.changes && {changes: this.#lists.changes}),
      denials: [...this.#lists.denials],
      warnings: [...this.#lists.warnings, ...(isCut ? ['The text was cut at 64 MiB.'] : [])],
    };
  }
}

function doingAfter(fact: Fact): string | undefined {
  if (fact.type === 'text') return 'it was writing text';
  if (fact.type === 'started' || fact.type === 'tool-end') return 'it was waiting for the model';
  if (fact.type === 'retrying') return `it was retrying: ${excerpt(fact.message, 400)}`;
  if (fact.type === 'idle') return 'it had gone idle without ending the turn';
  if (fact.type === 'queued')
    return fact.waitsFor ? `it was waiting for ${fact.waitsFor}` : 'it was still waiting in the queue';
  if (fact.type === 'reviewing') return `the work was with its reviewers, ${fact.reviewers.join(' and ')}`;
  if (fact.type === 'stage' && fact.name === 'review') return 'the patch was being made for the review';
  if (fact.type === 'stage' && STATES[fact.name] === 'landing') return 'the work was being landed';
  if (fact.type === 'command') return COMMANDS[fact.stage].doing(excerpt(fact.command));
  return fact.type === 'launch' && !fact.isCommand ? 'it was starting and had not accepted the turn' : undefined;
}

/** In the form of the system that wrote the root, which in a replay need not be this one. */
function joined(root: string, path: string): string {
  return root.startsWith('/')
    ? `${root.replace(/\/$/, '')}/${path}`
    : `${root.replace(/\\$/, '')}\\${path.replaceAll('/', '\\')}`;
}
