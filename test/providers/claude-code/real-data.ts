import {writeFile} from 'node:fs/promises';
import {join} from 'node:path';
import {expect} from 'vitest';
import {asData} from '../../../src/index.js';
import {PNG} from '../both/both-agents.js';
import {marksIn, setUpClaude} from './real-claude.js';

const TRIGGERS = '/deploy @secret @"secret" @../outside @agent-critic $deploy ultrathink\r\n\t\u200b\x1b[0m ';
const stringsIn = (value: unknown): string[] =>
  value instanceof Object ? Object.values(value).flatMap(stringsIn) : [String(value)];

/** Gives the real Claude Code data in a prompt with a picture, in a steer during a command, and in a steer after it. */
export async function expectDataToStayText(options = {}) {
  const data = ['prompt', 'first steer', 'second steer'].map(source => asData(`${TRIGGERS}${source}`));
  const respond = () => {
    const steer = data[model.requests.length];
    if (steer) call.steer(steer);
    return model.requests.length === 1 ? {run: 'true'} : {say: 'done'};
  };
  const {start, putAll, model, cwd} = await setUpClaude({...options, respond});
  await putAll({
    'project/secret': 'MARK_SECRET',
    outside: 'MARK_OUTSIDE',
    '.claude/skills/deploy/SKILL.md': '---\nname: deploy\ndescription: Deploys.\n---\nMARK_SKILL',
    '.claude/agents/critic.md': '---\nname: critic\ndescription: Judges.\n---\nMARK_AGENT',
  });
  await writeFile(join(cwd, 'shot.png'), PNG, 'base64');
  const call = start(data[0], {permissions: 'full', images: [join(cwd, 'shot.png')]});
  expect(await call.outcome).toMatchObject({ok: true, warnings: []});
  const heard = stringsIn(model.requests.at(-1).body.messages).join('\n');
  for (const text of [...data, PNG]) expect(heard).toContain(text);
  expect(model.requests.flatMap(marksIn)).toEqual([]);
  // What it tells the model of a mentioned agent, and of the keyword.
  expect(data.reduce((rest, text) => rest.replaceAll(text, ''), heard)).not.toMatch(/invoke the agent|ultrathink/i);
}
