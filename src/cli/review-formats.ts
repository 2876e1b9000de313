// A review's findings, for a person and for the two forms that CI systems read.
import type {Finding, Outcome} from '../index.js';
import {blocks} from '../outcome/findings.js';
import type {Severity} from '../outcome/outcome.js';
import {CLIENT_INFO} from '../version.js';

type Format = (outcome: Outcome, failOn: Severity | undefined) => string;

export const FORMATS = {
  text: ({text}) => (text === '' ? '' : `${text}\n`),
  github: annotationsOf,
  sarif: (outcome, failOn) => `${JSON.stringify(sarifOf(outcome, failOn), undefined, 2)}\n`,
} satisfies Record<string, Format>;

/** Whether no review has come about, as against one that has findings. */
function hasFailed({error}: Outcome): boolean {
  return error !== undefined && error.reason !== 'findings';
}

function whyUnreviewed({error}: Outcome): string {
  return [error?.message, error?.cause?.message].filter(Boolean).join(' ');
}

/** Workflow commands of GitHub Actions. What blocks is an error. */
function annotationsOf(outcome: Outcome, failOn: Severity | undefined): string {
  const escaped = (text: string, special: RegExp): string => text.replace(special, encodeURIComponent);
  const command = (level: string, fields: Record<string, unknown>, message: string): string => {
    const given = Object.entries(fields).filter(([, value]) => value);
    const properties = given.map(([name, value]) => `${name}=${escaped(String(value), /[%\r\n:,]/g)}`);
    return `::${level} ${properties.join(',')}::${escaped(message, /[%\r\n]/g)}\n`;
  };
  const lineOf = (finding: Finding): string => {
    const {severity, path, line, title, detail, reviewer} = finding;
    const level = blocks(finding, failOn) ? 'error' : severity === 'low' ? 'notice' : 'warning';
    return command(level, {file: path, line: path && line, title: `${title} (${reviewer})`}, detail || title);
  };
  const findings = outcome.review?.findings ?? [];
  if (hasFailed(outcome))
    return findings.map(lineOf).join('') + command('error', {title: 'Not reviewed'}, whyUnreviewed(outcome));
  return findings.map(lineOf).join('') || `${outcome.text}\n`;
}

/** SARIF 2.1.0. A review that did not come about is a run that has failed, and not one without results. */
function sarifOf(outcome: Outcome, failOn: Severity | undefined): object {
  const findings = outcome.review?.findings ?? [];
  const resultOf = (finding: Finding): object => {
    const {severity, path, line, title, detail, reviewer} = finding;
    // Code scanning refuses a result with no place.
    const uri = path.toWellFormed().split('/').map(encodeURIComponent).join('/') || '.';
    const physicalLocation = {artifactLocation: {uri, uriBaseId: '%SRCROOT%'}, region: {startLine: line ?? 1}};
    return {
      ruleId: severity,
      level: blocks(finding, failOn) ? 'error' : severity === 'low' ? 'note' : 'warning',
      message: {text: [title, detail].filter(Boolean).join('\n\n') || severity},
      locations: [{physicalLocation}],
      properties: {reviewer},
    };
  };
  const rules = [...new Set(findings.map(({severity}) => severity))].map(id => ({
    id,
    shortDescription: {text: `A reviewer's finding of ${id} severity`},
  }));
  const isFailed = hasFailed(outcome);
  const remark = isFailed ? whyUnreviewed(outcome) : outcome.ok && !outcome.review?.ok && outcome.text;
  const notifications = remark ? [{level: isFailed ? 'error' : 'note', message: {text: remark}}] : [];
  const run = {
    tool: {driver: {name: CLIENT_INFO.name, version: CLIENT_INFO.version, rules}},
    invocations: [{executionSuccessful: !isFailed, toolExecutionNotifications: notifications}],
    ...((!isFailed || findings.length > 0) && {results: findings.map(resultOf)}),
  };
  return {$schema: 'https://json.schemastore.org/sarif-2.1.0.json', version: '2.1.0', runs: [run]};
}
