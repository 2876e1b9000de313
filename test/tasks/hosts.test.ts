import {symlinkSync} from 'node:fs';
import {join} from 'node:path';
import {BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor} from '@opentelemetry/sdk-trace-base';
import {expect, test} from 'vitest';
import {connect} from '../integrations/mcp-client.js';
import {APPROVES, finding, finds, project} from './rig.js';

const WRITE = {permissions: 'workspace-write'};

async function served(...flags) {
  const place = project();
  symlinkSync(place.cwd, join(place.home, 'project'));
  return {...place, mcp: await connect(['--permissions', 'workspace-write', ...flags], place.home)};
}

test.each([[[]], [['--detach']]])("over MCP, a task passes the operator's reviewer and lands, with %j", async more => {
  const {mcp, play, subjects, turns} = await served('--review', 'first', '--land', ...more);
  play({
    codex: ['touch x', 'touch y', 'mkdir .vscode; touch .vscode/tasks.json'],
    first: [finds(finding('Wrong')), APPROVES],
  });
  const {data, text} = await mcp.call('codex', {prompt: 'Add x', ...WRITE, land: true, review: ['second']});
  expect(data).toMatchObject({ok: true, landed: {branch: 'main'}, review: {ok: true}});
  expect(text).toMatch(/nothing to apply.*landed on main/s);
  expect([subjects(), turns('first').length, turns('second').length]).toEqual([['Add x', 'First'], 2, 2]);
  expect((await mcp.call('continue', {id: data.id, prompt: 'Add a task', land: true})).data.error).toMatchObject({
    reason: 'forbidden',
  });

  play({second: finds(finding('Odd'))});
  const reviewed = await mcp.call('review', {providers: ['second'], commit: 'HEAD'});
  expect(reviewed).toMatchObject({isError: true, text: expect.stringContaining('a.txt:1: high: Odd (second)')});
});

test("without --land a model cannot land, and it cannot apply what the operator's reviewer has blocked", async () => {
  const {mcp, play, subjects, turns} = await served('--review', 'first', '--rounds', '1');
  expect((await mcp.call('codex', {prompt: 'Add x', ...WRITE, land: true})).isError).toBe(true);
  play({first: finds(finding('Wrong'))});
  const {data, text} = await mcp.call('codex', {prompt: 'Add x', ...WRITE, worktree: true, review: []});
  expect(text).toContain('a.txt:1: high: Wrong (first)');
  expect((await mcp.call('apply', {id: data.id})).text).toContain("has not passed the user's review");
  expect((await mcp.call('review', {providers: ['second'], id: data.id})).data).toMatchObject({
    ok: true,
    review: {ok: true},
  });
  expect(turns('second')).toMatchObject([
    {cwd: data.changes.worktree, prompt: expect.stringMatching(/Add x.*\+work/s)},
  ]);
  expect((await mcp.call('review', {providers: ['nobody']})).text).toContain('one or more of: codex');
  expect((await mcp.call('review', {providers: ['second'], cwd: '/'})).text).toContain('outside the allowed');
  expect(subjects()).toEqual(['First']);
});

test('a trace has the rounds, the reviewers and the landing, and none of their words', async () => {
  const exporter = new InMemorySpanExporter();
  const tracer = new BasicTracerProvider({spanProcessors: [new SimpleSpanProcessor(exporter)]}).getTracer('test');
  const {play, run} = project(undefined, {tracer});
  play({codex: 'echo more >> x', first: [finds(finding('SECRET')), APPROVES]});
  await run({review: ['first'], land: true});
  const spans = exporter.getFinishedSpans();
  const told = spans.filter(({name}) => /review|rebase|land|first/.test(name));
  expect(told.map(({name, attributes}) => `${name} ${attributes['subagent_bridge.round']}`)).toEqual([
    ...['invoke_agent first 1', 'review 1', 'invoke_agent first 2', 'review 2'],
    ...['rebase 2', 'review 2', 'land 2'],
  ]);
  expect(spans.at(-1).attributes).toMatchObject({'subagent_bridge.rounds': 2, 'subagent_bridge.landed': true});
  expect(JSON.stringify(spans.map(({attributes, events}) => [attributes, events]))).not.toContain('SECRET');
});
