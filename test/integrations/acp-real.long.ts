import {existsSync} from 'node:fs';
import {join} from 'node:path';
import {describe, expect, test} from 'vitest';
import {leaving, PNG} from '../providers/both/both-agents.js';
import {claudeBin, codexBin, processesIn, setUpModel} from '../rig/real-agents.js';
import {fixture} from '../rig/stand-in.js';
import {connect} from './acp-client.js';

const PATIENCE = {timeout: 20_000};
const outcomeOf = reply => reply._meta['subagent-bridge'];

describe.each([
  ['codex', codexBin],
  ['claude-code', claudeBin],
])('the real %s', (provider, bin) => {
  test('streams, asks, is cancelled and runs out of time, and remembers it all', {
    tags: 'linux',
    timeout: 120_000,
  }, async () => {
    const steps = [];
    const {model, cwd} = await setUpModel({respond: () => steps.shift()});
    const questions = [];
    const {agent, updates, open, prompt, textOf, leave} = await connect(
      [provider, '--bin', bin, '--timeout', '8s'],
      model.env,
      question => (questions.push(question) === 1 ? 'deny' : 'allow'),
    );
    const docs = {name: 'My Docs', command: process.execPath, args: [fixture('mcp/docs-server')], env: []};
    const sessionId = await open(cwd, {mcpServers: [docs]});
    const attached = [
      {type: 'image', data: PNG, mimeType: 'image/png'},
      {type: 'resource', resource: {uri: 'file:///notes.txt', text: 'kumquat'}},
    ];
    const first = await prompt(sessionId, [...attached, {type: 'text', text: 'SAY Hello'}]);
    expect([first.stopReason, outcomeOf(first).warnings, textOf().join('')]).toEqual(['end_turn', [], 'Hello']);
    expect(JSON.stringify(model.requests.at(-1).body)).toMatch(/My.Docs/);

    for (const isAllowed of [false, true]) {
      steps.push(leaving(provider, 'touch made'), {say: 'Done.'});
      await prompt(sessionId, 'Make it.');
      expect(existsSync(join(cwd, 'made'))).toBe(isAllowed);
    }
    expect(questions).toMatchObject(
      Array(2).fill({toolCall: {kind: 'execute', title: expect.stringContaining('touch made')}}),
    );
    const tool = updates.findLast(({sessionUpdate}) => sessionUpdate === 'tool_call');
    expect(updates).toContainEqual(expect.objectContaining({toolCallId: tool.toolCallId, status: 'completed'}));

    const held = prompt(sessionId, 'HOLD so far');
    await expect.poll(() => textOf().join(''), PATIENCE).toContain('so far');
    await agent.notify('session/cancel', {sessionId});
    expect(await held).toMatchObject({stopReason: 'cancelled'});
    expect(processesIn(cwd)).toEqual([]);

    const late = {message: expect.stringMatching(/^TOOL_TIMEOUT/), data: {text: 'again', process: {range: 'empty'}}};
    await expect(prompt(sessionId, 'HOLD again')).rejects.toMatchObject(late);
    expect(await prompt(sessionId, 'SAY Bye')).toMatchObject({stopReason: 'end_turn'});
    expect(JSON.stringify(model.requests.at(-1).body)).toContain('kumquat');
    await leave();
    expect(processesIn(cwd)).toEqual([]);
  });
});
