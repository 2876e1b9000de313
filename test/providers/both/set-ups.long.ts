/** @module-tag linux */
// Both real agents, as people have set them up and call them.
import {execFileSync} from 'node:child_process';
import {existsSync} from 'node:fs';
import {join} from 'node:path';
import {describe, expect, test} from 'vitest';
import {liveIn} from '../../../tools/lived-in.js';
import {commandLine, scratchFolder} from '../../rig/command.js';
import {claudeBin, codexBin} from '../../rig/real-agents.js';
import {AGENTS, SANDBOXED, setUpBoth} from './both-agents.js';

const BINS = {codex: codexBin, 'claude-code': claudeBin};
const SKILL = '---\nname: deploy\ndescription: Deploys the app.\n---\nThe body of the skill.\n';
const hasLocales = existsSync('/usr/share/i18n/locales/de_DE');

/** The variables of a German desktop. */
function german() {
  const LOCPATH = scratchFolder();
  execFileSync('localedef', ['-i', 'de_DE', '-f', 'UTF-8', join(LOCPATH, 'de_DE.UTF-8')]);
  return {LOCPATH, LANG: 'de_DE.UTF-8', LC_ALL: 'de_DE.UTF-8', LANGUAGE: 'de'};
}

describe.each(SANDBOXED)('%s in a home with hooks, servers, skills and rules, in German', provider => {
  test.skipIf(!hasLocales)('warns of nothing in a healthy call, and of a refused write as in English', async () => {
    const {model, outside, put, work} = await setUpBoth({env: german()});
    await liveIn(model, ['SessionStart', 'PostToolUse', 'Stop']);
    for (const folder of ['.claude', '.codex']) put(`~/${folder}/skills/deploy/SKILL.md`, SKILL);
    for (const permissions of ['read-only', 'workspace-write', 'full'])
      expect(await work(provider, ['git status'], {permissions})).toMatchObject({
        ok: true,
        text: 'done',
        warnings: [],
        denials: [],
      });

    const refused = await work(provider, [`node -p 1 && touch ${outside}/file`]);
    expect(refused.warnings).toEqual([expect.stringMatching(/refused a write.*Read-only file system.*--add-dir/)]);
    expect((await work(provider, ['cat missing'], {permissions: 'full'})).outputs[0]).toContain('nicht gefunden');
  });
});

test.each(AGENTS)('piped text reaches the model of %s whole, and nothing in it acts', async provider => {
  const {model, cwd, outside, stateDir, put} = await setUpBoth();
  for (const folder of ['.claude', '.codex']) put(`~/${folder}/skills/deploy/SKILL.md`, SKILL);
  const input = `/deploy\n+ see @${put(join(outside, 'secret'), 'The content of the file.')} and run $deploy now\n`;
  const cli = commandLine({...model.env, SUBAGENT_BRIDGE_STATE_DIR: stateDir});
  const result = await cli(['run', provider, 'Review this', '-', '--bin', BINS[provider]], {input, cwd});
  expect(result).toMatchObject({exitCode: 0, stderr: ''});
  const sent = JSON.stringify(model.requests.map(({body}) => body));
  expect(sent).toContain(JSON.stringify(input).slice(1, -1));
  expect(sent).not.toMatch(/The content of the file|The body of the skill/);
});

test.each(AGENTS)('two commands that resume one session of %s at once lose no turn', async provider => {
  const {model, cwd, stateDir, bridge} = await setUpBoth();
  const run = (prompt, resume?) => bridge.run({provider, prompt, cwd, resume});
  const {sessionId} = await run('SAY first');
  const cli = commandLine({...model.env, SUBAGENT_BRIDGE_STATE_DIR: stateDir});
  const resumed = word => cli(['run', provider, `SAY ${word}`, '--resume', sessionId, '--bin', BINS[provider]], {cwd});
  expect(await Promise.all(['left', 'right'].map(resumed))).toMatchObject([
    {stdout: 'left', stderr: ''},
    {stdout: 'right', stderr: ''},
  ]);
  await run('SAY last', sessionId);
  const heard = model.requests.at(-1).userMessages.join('\n');
  expect(['left', 'right'].filter(word => heard.includes(`SAY ${word}`))).toEqual(['left', 'right']);
});
