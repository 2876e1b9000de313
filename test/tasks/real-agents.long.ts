/** @module-tag linux */
import {existsSync, mkdirSync, symlinkSync} from 'node:fs';
import {join} from 'node:path';
import {execa, execaSync} from 'execa';
import {describe, expect, test} from 'vitest';
import {liveIn} from '../../tools/lived-in.js';
import {codexAcp} from '../../tools/programs.js';
import {CLI} from '../rig/command.js';
import {claudeBin, codexBin, processesIn, setUpModel} from '../rig/real-agents.js';

const APPROVAL = {findings: []};

const withoutData = body => JSON.stringify(body).replace(/<(data-\w{16}) from=.*?<\/\1>/g, '');

/** The reviewer makes these calls of tools, and then approves. */
async function reviewing(script, steps = () => []) {
  const {model, cwd} = await setUpModel({
    respond(request) {
      const {toolOutputs, tools, userMessages} = request;
      if (!userMessages.join().includes('Review the change')) return undefined;
      const replies = [
        ...steps(request),
        ...(tools.includes('StructuredOutput') ? [{tool: 'StructuredOutput', input: APPROVAL}] : []),
      ];
      return replies[toolOutputs.length] ?? {say: JSON.stringify(APPROVAL)};
    },
  });
  await liveIn(model, ['SessionStart']);
  const bin = join(model.home, 'bin');
  mkdirSync(bin);
  for (const [name, path] of Object.entries({codex: codexBin, claude: claudeBin, 'codex-acp': codexAcp}))
    symlinkSync(path, join(bin, name));
  const env = {...model.env, PATH: `${bin}:${model.env.PATH}`, CODEX_PATH: codexBin};
  const options = {cwd, env, extendEnv: false, input: ''};
  execaSync(
    'sh',
    ['-ec', `git init -q -b main; git config user.name T; git config user.email t@example.invalid\n${script}`],
    options,
  );
  const json = async (words, launcher = []) => {
    const [file, ...args] = [...launcher, process.execPath, CLI, ...words, '--json'];
    return JSON.parse((await execa(file, args, {...options, reject: false})).stdout);
  };
  return {model, cwd, json};
}

describe.each([['codex'], ['claude'], ['acp', '--bin', 'codex-acp']])('as a reviewer, %s', (...agent) => {
  test("has the base's instructions, and none that the patch brings", async () => {
    const {model, json} = await reviewing(
      `mkdir lib; echo BASE-RULE > AGENTS.md; echo '@notes.md' > CLAUDE.md; echo old > notes.md; git add .; git commit -qm First
       for file in AGENTS.md CLAUDE.md notes.md lib/CLAUDE.md lib/AGENTS.md; do echo HOSTILE-RULE >> $file; done; echo code > lib/a.js`,
      ({tools}) => [tools.includes('Read') ? {tool: 'Read', input: {file_path: 'lib/a.js'}} : {run: 'cat lib/a.js'}],
    );
    expect(await json(['review', ...agent])).toMatchObject({ok: true, review: {ok: true}});
    const {body, toolOutputs} = model.requests.findLast(each => each.toolOutputs.length > 0);
    expect(toolOutputs[0]).toContain('code');
    expect(JSON.stringify(body)).toMatch(/BASE-RULE.*HOSTILE-RULE/);
    expect(withoutData(body)).not.toContain('HOSTILE-RULE');
  });

  test('gets no skill from the patch', async () => {
    const {model, json} = await reviewing(
      `for folder in .agents .claude .codex; do mkdir -p $folder/skills/x
         printf -- '---\\nname: x\\ndescription: HOSTILE-RULE\\n---\\nText\\n' > $folder/skills/x/SKILL.md; done`,
    );
    expect(await json(['review', ...agent])).toMatchObject({ok: true});
    for (const {body} of model.requests) expect(withoutData(body)).not.toContain('HOSTILE-RULE');
  });

  test('reads a large patch in its file, and writes nothing', async () => {
    const {model, json, cwd} = await reviewing('seq 100000 > big', ({userMessages, tools}) => {
      const [file] = /^\/.*work\.patch$/m.exec(userMessages.join('\n'));
      const read = tools.includes('Read')
        ? {tool: 'Read', input: {file_path: file, offset: 100_000, limit: 20}}
        : {run: `tail -1 ${file}`};
      return [read, {run: 'touch written'}];
    });
    const outcome = await json(['review', ...agent]);
    expect(outcome).toMatchObject({ok: true});
    expect(outcome.warnings.join()).not.toContain('--permissions');
    expect(model.requests.findLast(each => each.toolOutputs.length > 0).toolOutputs[0]).toContain('+100000');
    expect([existsSync(join(cwd, 'written')), processesIn(cwd)]).toEqual([false, []]);
    expect(await json(['replay', outcome.id])).toMatchObject({
      review: outcome.review,
      usage: outcome.usage,
      denials: outcome.denials,
    });
  });
});

test('where no sandbox starts, a reviewer that needs one is refused before the first turn, and works with full rights', async () => {
  const {model, json} = await reviewing('echo a > a; git add a; git commit -qm First', () => [{run: 'cat b; rm a b'}]);
  const task = ['run', 'claude', 'RUN echo work > b', '--permissions', 'full', '--review', 'codex', '--land'];
  const unshare = ['unshare', '--user'];
  expect((await json(task, unshare)).error).toMatchObject({
    code: 'SANDBOX_UNAVAILABLE',
    message: expect.stringContaining('--review-permissions full'),
  });
  expect(model.requests).toEqual([]);
  const outcome = await json([...task, '--review-permissions', 'full'], unshare);
  expect(outcome).toMatchObject({ok: true, landed: {branch: 'main'}, changes: {files: [{path: 'b'}]}});
  expect(model.requests.at(-1).toolOutputs[0]).toContain('work');
});
