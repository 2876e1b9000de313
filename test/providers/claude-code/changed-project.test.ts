// A kept agent's project is read again only if it has changed, so no change may go unseen.
import {mkdirSync, realpathSync, rmSync, symlinkSync, writeFileSync} from 'node:fs';
import {dirname, join} from 'node:path';
import {expect, onTestFinished, test, vi} from 'vitest';
import {Project} from '../../../providers/claude-code/project/index.js';
import {scratchFolder} from '../../rig/command.js';

const DENY = JSON.stringify({permissions: {deny: ['Read(quince)']}});
const FILES = {
  'root/.git/HEAD': '',
  'root/CLAUDE.md': 'See @package/notes.md',
  'root/package/CLAUDE.md': 'See @notes.md and @missing.md',
  'root/package/notes.md': 'Mind a medlar',
  'root/package/.claude/rules/style/old.md': 'Be brief.',
  'root/package/.claude/settings.json': '{}',
  'root/other.md': 'Mind a quince',
  'origin/.git/HEAD': '',
};

function project({isRecent = false} = {}) {
  const folder = realpathSync(scratchFolder());
  const write = (path: string, text: string) => {
    mkdirSync(dirname(join(folder, path)), {recursive: true});
    writeFileSync(join(folder, path), text);
  };
  for (const [path, text] of Object.entries(FILES)) write(path, text);
  if (!isRecent) {
    vi.useFakeTimers({toFake: ['Date'], now: Date.now() + 60_000});
    onTestFinished(() => void vi.useRealTimers());
  }
  const setup = {cwd: join(folder, 'root/package'), origin: join(folder, 'origin')};
  return {folder, write, project: new Project({}, setup, {HOME: join(folder, 'home')})};
}

test.each([
  ['root/CLAUDE.md', 'Mind the quince.'],
  ['root/CLAUDE.local.md', 'Mind the quince.'],
  ['root/package/notes.md', 'Mind the quince.'],
  ['root/package/missing.md', 'Mind the quince.'],
  ['root/package/.claude/rules/style/new.md', 'Mind the quince.'],
  ['root/.claude/rules/new.md', 'Mind the quince.'],
  ['root/package/.claude/settings.json', DENY],
  ['root/.claude/settings.local.json', DENY],
  ['origin/.claude/settings.json', DENY],
  ['root/.mcp.json', '{"mcpServers": {"quince": {}}}'],
  ['root/.claude/skills/quince/SKILL.md', ''],
])('a write to %s is seen', async (path, text) => {
  const {project: kept, write} = project();
  const before = await kept.read();
  expect(JSON.stringify(before)).not.toContain('quince');
  expect(await kept.read()).toBe(before);
  write(path, text);
  expect(JSON.stringify(await kept.read())).toContain('quince');
});

test("so are a deletion, a link to another file, and the user's own rule against a file", async () => {
  const {project: kept, write, folder} = project();
  expect((await kept.read()).instructions).toContain('Be brief.');
  rmSync(join(folder, 'root/package/.claude/rules/style/old.md'));
  expect((await kept.read()).instructions).not.toContain('Be brief.');
  rmSync(join(folder, 'root/CLAUDE.md'));
  symlinkSync('other.md', join(folder, 'root/CLAUDE.md'));
  expect((await kept.read()).instructions).toContain('quince');
  write('home/.claude/settings.json', JSON.stringify({claudeMdExcludes: ['**/notes.md']}));
  expect((await kept.read()).instructions).not.toContain('medlar');
});

test('a file that was written a moment ago is read again, since a second write may leave the same time', async () => {
  const {project: kept} = project({isRecent: true});
  vi.useFakeTimers({toFake: ['Date']});
  onTestFinished(() => void vi.useRealTimers());
  expect(await kept.read()).not.toBe(await kept.read());
});
