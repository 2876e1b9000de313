// A provider may be plain JavaScript, so its reports are outside data. Each is mended into its type, and none is refused.
import type {ApprovalRequest, Grounds} from '../contract.js';
import type {Frame, Report, ToolKind, Untimed} from '../outcome/facts.js';
import type {FailureCode, Usage} from '../outcome/outcome.js';
import {asNumber, asObject, asString} from '../wire/shape.js';

type Menders<Fact extends Untimed> = {[Type in Fact['type']]: (given: Frame) => (Fact & {type: Type}) | undefined};

const TAIL_LENGTH = 2000;

const REPORTS: Menders<Report> = {
  session: ({sessionId}) => (textOf(sessionId) ? {type: 'session', sessionId: textOf(sessionId)} : undefined),
  started: () => ({type: 'started'}),
  text: ({text}) => ({type: 'text', text: textOf(text)}),
  answer: ({text}) => (text === undefined || text === null ? undefined : {type: 'answer', text: textOf(text)}),
  'tool-start': ({id, kind, title}) => ({
    type: 'tool-start',
    id: textOf(id),
    kind: kindOf(kind),
    title: textOf(title ?? 'a tool'),
  }),
  'tool-end': ({id, ok, exitCode, outputTail}) => ({
    type: 'tool-end',
    id: textOf(id),
    ok: Boolean(ok ?? true),
    ...(Number.isInteger(exitCode) && {exitCode: exitCode as number}),
    ...(Boolean(outputTail) && {outputTail: tailOf(textOf(outputTail))}),
  }),
  usage: ({usage}) => (usage instanceof Object ? {type: 'usage', usage: usageOf(asObject(usage))} : undefined),
  payer: ({paidBy}) => (textOf(paidBy) ? {type: 'payer', paidBy: textOf(paidBy)} : undefined),
  changed: ({paths}) => ({type: 'changed', paths: listOf(paths).map(textOf).filter(Boolean)}),
  denial: ({tool, detail, grant}) => ({
    type: 'denial',
    tool: textOf(tool),
    detail: textOf(detail),
    ...(Boolean(grant) && {grant: textOf(grant)}),
  }),
  progress: () => ({type: 'progress'}),
  retrying: ({message, status, waitMs}) => ({
    type: 'retrying',
    message: textOf(message),
    ...(asNumber(status) > 0 && {status: asNumber(status)}),
    ...(asNumber(waitMs) > 0 && {waitMs: asNumber(waitMs)}),
  }),
  warning: ({message}) => (textOf(message) ? {type: 'warning', message: textOf(message)} : undefined),
  idle: () => ({type: 'idle'}),
  'not-at-rest': () => ({type: 'not-at-rest'}),
  completed: ({provisional}) => ({type: 'completed', ...(Boolean(provisional) && {provisional: true})}),
  failed: ({code, message, reason, retryAt, provisional}) => ({
    type: 'failed',
    code: (asString(code) || 'TURN_FAILED') as FailureCode,
    message: textOf(message ?? 'The agent failed the turn.'),
    ...(reason !== undefined && reason !== null && {reason: textOf(reason)}),
    ...(Boolean(retryAt) && {retryAt: textOf(retryAt)}),
    ...(Boolean(provisional) && {provisional: true}),
  }),
};

/** The bridge's own facts that a provider has always been able to use. Any other could lie about a range, and is dropped. */
const BORROWED: Record<string, (given: Frame) => Untimed | undefined> = {
  caveat: REPORTS.warning,
  fault: REPORTS.failed,
  notice: ({code, message}) => ({type: 'notice', code: textOf(code), message: textOf(message)}),
  cancel: ({message}) => ({type: 'cancel', message: textOf(message) || undefined}),
};

const MENDERS = new Map<unknown, (given: Frame) => Untimed | undefined>(Object.entries({...REPORTS, ...BORROWED}));

export function isReport({type}: Untimed): boolean {
  return Object.hasOwn(REPORTS, type);
}

/** Gives nothing for one that says nothing. */
export function mendedReport(report: unknown): Untimed | undefined {
  const given = asObject(report);
  return MENDERS.get(given.type)?.(given);
}

export function mendedApproval(request: unknown): ApprovalRequest {
  const given = asObject(request);
  const {tool, kind, detail, particulars} = given;
  const more = particulars !== undefined && {particulars: textOf(particulars)};
  return {...given, tool: textOf(tool), kind: kindOf(kind), detail: textOf(detail), ...more};
}

/** Nothing here is converted, since a rule must never match what the provider did not say. */
export function mendedGrounds(grounds: unknown): Grounds {
  const {command, tool, grant} = asObject(grounds);
  const isCommand = [command].flat().every(word => typeof word === 'string');
  return {
    command: isCommand ? (command as string | string[]) : undefined,
    tool: asString(tool) || undefined,
    grant: asString(grant) || undefined,
  };
}

function textOf(value: unknown): string {
  if (typeof value === 'string') return value;
  try {
    if (value instanceof Error) return value.message;
    if (value instanceof Date) return value.toISOString();
    return value instanceof Object && !Buffer.isBuffer(value) ? (JSON.stringify(value) ?? '') : String(value ?? '');
  } catch {
    return '';
  }
}

/** It starts after a whole word, since the rest of a secret that was cut in two could not be found and hidden. */
function tailOf(output: string): string {
  return output.length > TAIL_LENGTH ? output.slice(-TAIL_LENGTH).replace(/^[^\s"',;]*\n?/, '') : output;
}

function kindOf(kind: unknown): ToolKind {
  return (asString(kind) || 'other') as ToolKind;
}

function listOf(value: unknown): unknown[] {
  return value instanceof Object && Symbol.iterator in value ? [...(value as Iterable<unknown>)] : [value];
}

/** Callers add these figures to budgets, which a negative or endless one would spoil. */
function usageOf(usage: Frame): Usage {
  const figures = Object.entries(usage).filter(([, figure]) => figure !== undefined);
  const bounded = figures.map(([name, figure]) => {
    const number = Number(textOf(figure));
    return [name, number > 0 ? Math.min(number, Number.MAX_SAFE_INTEGER) : 0];
  });
  return {inputTokens: 0, outputTokens: 0, ...Object.fromEntries(bounded)};
}
