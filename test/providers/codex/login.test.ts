import {mkdtemp, rm, utimes, writeFile} from 'node:fs/promises';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {expect, onTestFinished, test} from 'vitest';
import {ended, fedCodex} from './fed.js';

const error = {message: 'Your refresh token was already used.', codexErrorInfo: 'unauthorized'};
const refused = [['error', {error, willRetry: false}], ended('failed', error)];

test('a used refresh token gets one more turn, with the prompt if Codex had not kept it', async () => {
  const codexHome = await mkdtemp(join(tmpdir(), 'codex-login-'));
  onTestFinished(() => rm(codexHome, {recursive: true}));
  const codex = await fedCodex({replies: {initialize: () => ({userAgent: 'bridge/0.177.3', codexHome})}});
  await codex.feed(refused);
  expect(codex.facts.filter(({type}) => type === 'failed')).toEqual([]);

  const file = join(codexHome, 'auth.json');
  await writeFile(file, '{}');
  await utimes(file, 2 ** 31 - 1, 2 ** 31 - 1);
  await expect.poll(() => codex.paramsOf('turn/start')[1]?.input[0].text, {timeout: 30_000}).toBe('Go');
  await codex.feed(['turn/started', {}]);
  expect((await codex.feed(refused)).error).toMatchObject({code: 'AUTH_FAILED'});
});
