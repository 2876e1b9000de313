import {existsSync} from 'node:fs';
import {join} from 'node:path';
import {expect} from 'vitest';
import {inTurn, setUpClaude} from './real-claude.js';

/** Our hook passes over the host's functions by a pattern. If that failed to match the other tools, an allow rule would count. */
export async function expectLevelBesideHostTools(options = {}) {
  const respond = inTurn(
    {tool: 'mcp__host__count', input: {}},
    {tool: 'Write', input: {file_path: 'made', content: ''}},
  );
  const {run, put, cwd} = await setUpClaude({...options, respond});
  await put('.claude/settings.json', {permissions: {allow: ['Write']}});
  let calls = 0;
  const {denials} = await run('Go.', {tools: {count: {description: 'Counts.', input: {}, run: () => ++calls}}});
  expect([calls, existsSync(join(cwd, 'made')), denials]).toMatchObject([1, false, [{tool: 'Write'}]]);
}
