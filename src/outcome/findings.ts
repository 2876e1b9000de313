// What a reviewer has said, and what follows from it. The verdict is derived from the findings, and never read from prose.
import {excerpt} from '../base/text.js';
import type {Frame, ReviewAnswer} from './facts.js';
import {type Finding, type Outcome, SEVERITIES, type Severity} from './outcome.js';

const MOST_FINDINGS = 200;
const MAX_DETAIL_LENGTH = 4000;
const MAX_TITLE_LENGTH = 300;

const FINDING_FIELDS = {
  severity: {type: 'string', enum: SEVERITIES},
  path: {type: 'string'},
  line: {type: ['integer', 'null']},
  title: {type: 'string'},
  detail: {type: 'string'},
};

const closedObject = (properties: Frame): Frame => ({
  type: 'object',
  properties,
  required: Object.keys(properties),
  additionalProperties: false,
});

/** For the agents that can be held to a schema. `answerOf` decides all the same. */
export const ANSWER_SCHEMA = closedObject({findings: {type: 'array', items: closedObject(FINDING_FIELDS)}});

/** Of a reviewer's own call. An agent that gave valid JSON as text, and not through its tool for that, has answered too. */
export function answerOf({provider, text, error}: Outcome): ReviewAnswer {
  if (error && error.code !== 'OUTPUT_INVALID') return {error};
  try {
    const {findings} = JSON.parse(withoutFence(text.trim())) ?? {};
    if (!Array.isArray(findings)) throw new Error('it has no list "findings"');
    return {findings: gravestFirst(findings.map(each => findingOf(each ?? {}, provider))).slice(0, MOST_FINDINGS)};
  } catch (problem) {
    const why = problem instanceof SyntaxError ? 'it is not JSON' : (problem as Error).message;
    return {error: {code: 'OUTPUT_INVALID', message: `The answer is no review: ${why}.`}};
  }
}

/** Models that are merely asked for JSON tend to put it in a code block. */
export function withoutFence(text: string): string {
  return text.startsWith('```') && text.endsWith('```') ? text.slice(text.indexOf('\n') + 1, -3) : text;
}

function findingOf({severity, path = '', line = null, title, detail = ''}: Frame, reviewer: string): Finding {
  const known = SEVERITIES.find(each => each === severity);
  if (!known) throw new Error(`a finding's "severity" is not one of ${SEVERITIES.join(', ')}`);
  if (typeof title !== 'string' || typeof path !== 'string' || typeof detail !== 'string')
    throw new Error('a finding\'s "title", "path" or "detail" is not a string');
  if (line !== null && !Number.isSafeInteger(line))
    throw new Error('a finding\'s "line" is not a whole number or null');
  return {
    severity: known,
    path: path.slice(0, MAX_DETAIL_LENGTH).replace(/^\.\//, ''),
    line: Number(line) > 0 ? Number(line) : null,
    title: excerpt(title, MAX_TITLE_LENGTH),
    detail: detail.length > MAX_DETAIL_LENGTH ? `${detail.slice(0, MAX_DETAIL_LENGTH).toWellFormed()}…` : detail,
    reviewer,
  };
}

export function gravestFirst(findings: Finding[]): Finding[] {
  return findings.toSorted((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity));
}

export function blocks({severity}: Finding, failOn: Severity = 'high'): boolean {
  return SEVERITIES.indexOf(severity) <= SEVERITIES.indexOf(failOn);
}

/** One line, as compilers write it, so that editors and terminals link to the place. */
export function findingLine({path, line, severity, title, reviewer}: Finding): string {
  // A CI runner takes a line that begins with "::" for a command.
  const name = /\p{Cc}|^\s*::|##\[/u.test(path) ? JSON.stringify(path) : path;
  const place = path === '' ? '' : `${name}${line === null ? '' : `:${line}`}: `;
  return `${place}${severity}: ${title} (${reviewer})`;
}

/** Each with its detail below it, behind a mark, so that no line of that can pass for a finding or a command. */
export function findingsText(findings: Finding[]): string {
  const linesOf = (finding: Finding): string[] => [
    findingLine(finding),
    ...(finding.detail.match(/[^\r\n]+/g) ?? []).map(line => `  | ${line}`),
  ];
  return findings.flatMap(linesOf).join('\n');
}
