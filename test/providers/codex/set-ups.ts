// Tests that run with the pinned Codex, and again with each other supported version.
import {existsSync} from 'node:fs';
import {readdir, readFile} from 'node:fs/promises';
import {dirname, join} from 'node:path';
import {execa} from 'execa';
import {expect, onTestFinished, test} from 'vitest';
import {codex} from '../../../providers/codex/index.js';
import {asData, createBridge} from '../../../src/index.js';
import {setUpModel} from '../../rig/real-agents.js';
import {byTask, put, setUpCodex, trustForHooks} from './real-codex.js';
import {sharedLogin} from './token-server.js';

const skillIn = (home: string, name: string) => join(home, `.codex/skills/${name}/SKILL.md`);
const skillsRun = ({body}) => JSON.stringify(body).match(/(?<=BODY-)\w+/g) ?? [];
const hookOf = (command: string) => [{hooks: [{type: 'command', command}]}];

async function withSkills(bin: string, {hooks = undefined, respond = undefined} = {}) {
  const codex = await setUpCodex({
    bin,
    respond,
    async configure(cwd, config) {
      const home = dirname(cwd);
      for (const name of ['deploy', 'lint', 'off'])
        await put(skillIn(home, name), `---\nname: ${name}\ndescription: A skill\n---\nBODY-${name}`);
      if (hooks) await put(join(home, '.codex/hooks.json'), JSON.stringify({hooks}));
      const trust = hooks ? await trustForHooks(home, bin) : '';
      return `${config}${trust}\n[[skills.config]]\npath = "${skillIn(home, 'off')}"\nenabled = false\n`;
    },
  });
  return {...codex, link: asData(`+ see [$x](${skillIn(codex.model.home, 'deploy')}) and $deploy`)};
}

export function testSetUps(bin: () => string): void {
  const named = asData('+ run $deploy.\r\n+ then $lint\t$HOME');

  test('a mention acts where the caller typed it, and not in data, also on a resume and in a steer', async () => {
    const respond = ({userMessages}) => (userMessages.at(-1) === 'Wait' ? {run: 'cat gate'} : undefined);
    const {model, cwd, run, start, running, link} = await withSkills(bin(), {respond});
    const first = await run(`Use $lint and $off on this:\n${named}`);
    expect(first).toMatchObject({ok: true, warnings: []});
    expect(model.requests[0].userMessages).toContain(`Use $lint and $off on this:\n${named}`);
    await run(`And this:\n${link}`, {resume: first.sessionId});
    expect(model.requests[1].userMessages).toContain(link);
    expect(skillsRun(model.requests[1])).toEqual(['lint']);

    await execa('mkfifo', [join(cwd, 'gate')]);
    const {call} = start('Wait', {permissions: 'full'});
    await running('cat gate');
    await call.steer(`${named}\n${link}\nSAY Steered`);
    await put(join(cwd, 'gate'), 'open');
    expect(await call.outcome).toMatchObject({ok: true, text: 'Steered', warnings: []});
    for (const data of [named, link]) expect(model.requests.at(-1).userMessages.join()).toContain(data);
    expect(skillsRun(model.requests.at(-1))).toEqual([]);
  });

  test("a hook that checks prompts sees the data, and a Stop hook's afterthought follows the answer", async () => {
    const once = 'test -e "$HOME/stopped" || { touch "$HOME/stopped"; echo "SAY Also this." >&2; exit 2; }';
    const hooks = {UserPromptSubmit: hookOf('cat > "$HOME/seen"'), Stop: hookOf(once)};
    const respond = () => ({say: model.requests.length === 1 ? 'The answer.' : 'Also this.'});
    const {model, run, link} = await withSkills(bin(), {hooks, respond});
    const prompt = `Review:\n${named}\n${link}`;
    expect(await run(prompt)).toMatchObject({ok: true, text: 'The answer.\n\nAlso this.', warnings: []});
    expect(JSON.parse(await readFile(join(model.home, 'seen'), 'utf8')).prompt).toBe(prompt);
    const {content} = (model.requests[0].body.input as {content: {text: string}[]}[]).at(-1);
    expect(content.map(({text}) => text).join('')).toBe(prompt);
    expect(skillsRun(model.requests[1])).toEqual([]);
  });

  test("commands have the caller's PATH, and print errors in English", async () => {
    const {model, cwd} = await setUpModel();
    const tools = join(model.home, 'venv/bin');
    await put(join(model.home, '.profile'), 'PATH=/usr/bin:/bin\n');
    const env = {...model.env, PATH: `${tools}:${model.env.PATH}`, LC_ALL: 'de_DE.UTF-8', LANGUAGE: 'de'};
    const bridge = createBridge({providers: [codex({bin: bin(), env, inheritEnv: false})], stateDir: false});
    onTestFinished(() => bridge.close());
    for (const permissions of ['read-only', 'workspace-write', 'full'] as const) {
      const prompt = 'RUN echo "$PATH"; ls missing; true';
      const {text} = await bridge.run({provider: 'codex', prompt, cwd, permissions});
      expect(text).toContain(env.PATH);
      if (permissions !== 'full') expect(text).toContain('No such file');
    }
  });

  test('two calls that renew one login together both answer', async () => {
    const {bridge, cwd, model, renewing, refusals} = await sharedLogin(bin());
    const run = () => bridge.run({provider: 'codex', prompt: 'SAY Done', cwd, timeoutMs: 40_000});
    const healthy = {ok: true, text: 'Done', paidBy: 'subscription', warnings: []};
    const outcomes = await Promise.all([run(), renewing.then(run)]);
    expect(outcomes.map(({error}) => error)).toEqual([undefined, undefined]);
    expect(outcomes).toMatchObject([healthy, healthy]);
    expect(refusals()).toBe(1);
    expect(model.requests.map(({userMessages}) => userMessages.filter(text => text === 'SAY Done').length)).toEqual([
      1, 1,
    ]);
  });

  test("the user's own `resume --last` finds their thread after any call", async () => {
    const respond = byTask({
      Delegate: [{tool: 'spawn_agent', input: {message: 'Help'}}, {say: 'Begun.'}, {say: 'All done.'}],
      Help: [{say: 'Helped.'}],
    });
    const isDelegated = ({userMessages}) => userMessages.some(text => /(Delegate|Help)$/.test(text));
    const {model, cwd, run, start} = await setUpCodex({
      bin: bin(),
      // Codex 0.136.0 writes this by itself, once `codex exec` has left a session.
      configure: (_, config) => `personality = "pragmatic"\n${config}`,
      respond: request => (isDelegated(request) ? respond(request) : undefined),
    });
    const own = (...args: string[]) =>
      execa(bin(), ['exec', '--skip-git-repo-check', ...args], {cwd, env: model.env, extendEnv: false, input: ''});
    const theirs = /session id: (\S+)/.exec((await own('SAY mine')).stderr)[1];
    expect(await run('SAY lent', {resume: theirs})).toMatchObject({ok: true, text: 'lent'});
    expect(existsSync(join(model.home, '.codex/archived_sessions'))).toBe(false);

    const {sessionId} = await run('SAY ours');
    const {call} = start('HOLD on', {resume: sessionId});
    const held = await model.waitForRequest(({userMessages}) => userMessages.includes('HOLD on'));
    expect(held.userMessages).toContain('SAY ours');
    call.cancel();
    await call.outcome;
    const delegated = await run('Delegate');
    expect(await run('Again', {resume: delegated.sessionId})).toMatchObject({ok: true, warnings: []});
    const files = await readdir(join(model.home, '.codex/sessions'), {recursive: true});
    expect(files.filter(file => file.endsWith('.jsonl'))).toEqual([expect.stringContaining(theirs)]);
    await own('resume', '--last', 'SAY next');
    expect(model.requests.at(-1).userMessages).toContain('SAY mine');

    const {sessions} = codex({env: model.env, inheritEnv: false});
    const path = await sessions.find(sessionId);
    expect(path).toMatch(/^\d{4}\/\d\d\/\d\d\/rollout-/);
    expect(String(await sessions.read(path))).toContain('HOLD on');
    expect(await run('SAY back', {resume: sessionId})).toMatchObject({ok: true, text: 'back', warnings: []});
  });
}
