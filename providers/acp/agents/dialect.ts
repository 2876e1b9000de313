import type {AfterLeaving, Channel, Frame, JsonRpc, Setup} from '../../../src/provider.js';
import type {ConnectionWatch, Route} from '../../connection.js';
import type {Failure} from '../../failure.js';
import type {Variables} from '../../home.js';
import type {Answer} from '../answer.js';
import type {LaterWork} from '../later-work.js';
import type {Meter} from '../meter.js';
import type {Notices} from '../notices.js';
import type {Update} from '../protocol.js';
import type {ToolRun} from '../tool-calls.js';
import type {ToolCall} from '../tool-fields.js';

export type TurnParts = {
  channel: Channel;
  setup: Setup;
  answer: Answer;
  later: LaterWork;
  meter: Meter;
  notices: Notices;
  /** Present if the dialect has a `route`. */
  connection?: ConnectionWatch;
};

/** Where the agent runs. `loginKind` gives the `kind` of its `Payer`. */
export type Surroundings = {env: Variables; cwd: string; loginKind(): string};

/** An open session, before its prompt. `model` is the agent's name for the one that it will use. */
export type OpenSession = {channel: Channel; rpc: JsonRpc; env: Variables; cwd: string; model: string};

/** Follows what one agent says beyond the protocol, for one turn. */
export type Listener = {
  /** Another prompt of ours follows in the same turn. */
  prompted?(): void;
  /** Sees each update of our session first. Gives the update to go on with, if there is one. */
  translate?(update: Update): Update | undefined;
  /** A notification or request that the protocol does not have. */
  hear?(method: string, params: Frame): void;
  toolEnded?(run: ToolRun): void;
  /** The agent has refused the prompt. Gives a better failure, if finding one takes time. */
  explain?(): Promise<Failure | undefined> | undefined;
  /** The true ending, given the failure that the protocol shows, if any. */
  judge?(failure: Failure | undefined): Failure | undefined;
};

/** Where one agent differs from the protocol, or says more than it. */
export type Dialect = {
  /** ACP defines its figures as the whole session's. This agent counts each prompt's tokens alone. */
  countsEachPrompt?: boolean;
  givesNoCost?: boolean;
  /** Its `authenticate` writes the user's settings or login, so it is never called. */
  savesLogin?: boolean;
  /** It ends its turn at a denial, and does not tell the model. */
  stopsAtDenial?: boolean;
  /** Whether a tool only keeps the agent's own notes, although it asks for it as for any other. */
  takesNotes?(call: ToolCall): boolean;
  /** The name of the tool that is called, as `mcp__server__tool`, from a field that the model cannot choose. Default: `name`. */
  mcpNameOf?(call: ToolCall): string;
  /** It starts MCP servers as the session opens, or never. This says how to make it start them. */
  serversFix?: string;
  /** Sent as `_meta` on opening a session. */
  sessionMeta?(setup: Setup): Frame;
  /** Matches, with the flag `g`, each sign in a prompt's text at which it would load a file or a skill. */
  mentionSigns?: RegExp;
  /** For an agent that offers to take pictures, and silently leaves them out for some models. */
  pictures?: {reachModel(session: OpenSession): Promise<boolean>; fix: string};
  route?(surroundings: Surroundings): Route;
  afterLeaving?(env: Variables, cwd: string): Promise<AfterLeaving | undefined>;
  listen?(parts: TurnParts): Listener;
};
