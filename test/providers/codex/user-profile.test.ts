/** @module-tag portable */
import {mkdtemp, rm, writeFile} from 'node:fs/promises';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {expect, onTestFinished, test} from 'vitest';
import {readUserProfile} from '../../../providers/codex/user-profile.js';

test("a later file cannot undo the user's denials, and a file that cannot be read is named", async () => {
  const folder = await mkdtemp(join(tmpdir(), 'user-profile-'));
  onTestFinished(() => rm(folder, {recursive: true}));
  const [user, project, broken, absent] = ['user', 'project', 'broken', 'absent'].map(name => join(folder, name));
  await writeFile(
    user,
    `default_permissions = "a"
permissions.a = {extends = "a", filesystem = {"/private" = "deny", "/open" = "write"}}
permissions.unused.filesystem."/other" = "deny"`,
  );
  await writeFile(project, 'default_permissions = "b"\npermissions.a.filesystem."/private" = "read"');
  await writeFile(broken, '[permissions');
  expect(await readUserProfile([user, project, broken, absent])).toEqual({
    filesystem: {'/private': 'deny'},
    unread: [broken],
    openings: [{file: user, network: false, folders: ['/open']}],
  });
});
